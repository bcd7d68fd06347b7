interface ImageName {
  readonly repository: string;
  readonly tag: string | undefined;
  readonly digest: string | undefined;
}

function parseImage(reference: string): ImageName {
  const [named = '', digest] = reference.split('@');
  const [, name = '', tag] = /^(.*?)(?::([^:/]+))?$/s.exec(named) ?? [];
  return { repository: name.replace(/^(index\.)?docker\.io\//, '').replace(/^library\//, ''), tag, digest };
}

/** Whether `actual` is the image asked for. Docker Hub's implied prefixes, and a digest pinned later, do not matter. */
export function matchesImage(actual: string, wanted: string): boolean {
  const have = parseImage(actual);
  const want = parseImage(wanted);
  if (have.repository !== want.repository) return false;
  if (want.digest) return have.digest === want.digest;
  return (have.tag ?? (have.digest ? undefined : 'latest')) === (want.tag ?? 'latest');
}

export function sameRepository(a: string, b: string): boolean {
  return parseImage(a).repository === parseImage(b).repository;
}
