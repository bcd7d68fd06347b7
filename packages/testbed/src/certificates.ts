export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

type Generate = typeof import('selfsigned').generate;

export function createAuthority(): Promise<KeyPair> {
  return generate([{ name: 'commonName', value: 'testbed-ca' }], {
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, digitalSignature: true, critical: true },
    ],
  });
}

export function issueServerCertificate(ca: KeyPair): Promise<KeyPair> {
  const altNames = [{ type: 7, ip: '127.0.0.1' } as const, { type: 2, value: 'localhost' } as const];
  return generate([{ name: 'commonName', value: 'testbed' }], {
    ca,
    extensions: [
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames },
    ],
  });
}

export function issueClientCertificate(ca: KeyPair, user: string, groups: readonly string[] = []): Promise<KeyPair> {
  const subject = [{ name: 'commonName', value: user }, ...groups.map((value) => ({ shortName: 'O', value }))];
  return generate(subject, { ca, extensions: [{ name: 'extKeyUsage', clientAuth: true }] });
}

async function generate(...[subject, options]: Parameters<Generate>): Promise<KeyPair> {
  // This is loaded lazily, because every test file imports this package, and few issue certificates.
  const selfsigned = await import('selfsigned');
  const notBeforeDate = new Date(Date.now() - 60_000);
  const pems = await selfsigned.generate(subject, { keyType: 'ec', algorithm: 'sha256', notBeforeDate, ...options });
  return { cert: `${pems.cert.trim()}\n`, key: `${pems.private.trim()}\n` };
}
