import { expect, test } from 'vitest';
import { base64 } from './support/certificates.js';
import { connectTo, ok, serve } from './support/server.js';

test.for([
  [{}, { username: 'ann', password: 'a' }, 'ann:a'],
  [{ username: 'bob', password: 'b' }, { password: 'new' }, 'bob:new'],
])('the user %j with the options %j logs in as %s', async ([user, options, login]) => {
  const server = await serve('h2', ok);
  await (await connectTo(server, { user, ...options })).api.json({ path: '/version' });
  expect(server.requests[0].headers.authorization).toBe(`Basic ${base64(login)}`);
});
