import { generate } from 'selfsigned';

export interface Pair {
  readonly cert: string;
  readonly key: string;
}

const EC = { keyType: 'ec', algorithm: 'sha256' } as const;

export async function authority(name: string): Promise<Pair> {
  const extensions = [{ name: 'basicConstraints', cA: true } as const];
  const { cert, private: key } = await generate([{ name: 'commonName', value: name }], { ...EC, extensions });
  return { cert, key };
}

/** Valid for the host `name` and for 127.0.0.1. */
export async function issue(ca: Pair, name: string): Promise<Pair> {
  const { cert, private: key } = await generate([{ name: 'commonName', value: name }], {
    ...EC,
    ca,
    extensions: [
      {
        name: 'subjectAltName',
        altNames: [
          { type: 2, value: name },
          { type: 7, ip: '127.0.0.1' },
        ],
      },
    ],
  });
  return { cert, key };
}

export function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}

export const CA = await authority('test authority');
export const SERVER = await issue(CA, 'api.cluster.test');
