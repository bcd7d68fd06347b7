/** One of client-node's models as it is on the wire, where timestamps are strings. */
export type Raw<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Raw<T[Key]> } : T;
