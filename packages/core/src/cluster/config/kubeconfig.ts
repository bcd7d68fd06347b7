/** A certificate or key: the absolute path of its file, or its content. */
export interface FileOrData {
  readonly file?: string;
  readonly base64?: string;
}

export interface ClusterEntry {
  readonly server?: string;
  readonly ca: FileOrData;
  readonly insecure?: boolean;
  readonly tlsServerName?: string;
  readonly proxyUrl?: string;
  readonly disableCompression?: boolean;
  /** Passed on to an exec plugin. */
  readonly execExtension?: unknown;
}

export interface ExecEntry {
  readonly apiVersion?: string;
  readonly command?: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly installHint?: string;
  readonly interactiveMode?: string;
  readonly provideClusterInfo?: boolean;
}

export interface AuthProviderEntry {
  readonly name?: string;
  readonly config: Readonly<Record<string, string | undefined>>;
  /** The kubeconfig that refreshed tokens are written back to. */
  readonly file?: string;
}

/** What a caller's own authenticator adds to a request. */
export interface ExternalCredential {
  readonly authorization?: string;
  readonly cert?: string;
  readonly key?: string;
}

export interface UserEntry {
  readonly cert: FileOrData;
  readonly key: FileOrData;
  readonly token?: string;
  readonly tokenFile?: string;
  readonly username?: string;
  readonly password?: string;
  readonly exec?: ExecEntry;
  readonly authProvider?: AuthProviderEntry;
  readonly delegate?: () => Promise<ExternalCredential>;
  readonly as?: string;
  readonly asUid?: string;
  readonly asGroups?: readonly string[];
  readonly asExtra?: Readonly<Record<string, readonly string[]>>;
}

interface ContextEntry {
  readonly cluster?: string;
  readonly user?: string;
  readonly namespace?: string;
}

/** One kubeconfig or several merged. As in kubectl, an empty string is the same as an absent field. */
export interface Kubeconfig {
  /** Where it came from, for messages. Absent if no file was found. */
  readonly source?: string;
  readonly currentContext?: string;
  readonly clusters: ReadonlyMap<string, ClusterEntry>;
  readonly users: ReadonlyMap<string, UserEntry>;
  readonly contexts: ReadonlyMap<string, ContextEntry>;
}
