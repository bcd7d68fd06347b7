import { expect, test } from 'vitest';
import { templateChanges } from '../../src/await/diagnosis/template-changes.js';
import { isCredential, withoutCredentials } from '../../src/mask/credentials.js';
import { Masker } from '../../src/mask/masker.js';

const hidden = () => '(hidden)';

test.for([
  'psql postgres://app:X@db/shop',
  '/health?deep=1&api_key=X&verbose=1',
  'check --password=X --verbose',
  'check --db-password X --verbose',
  'PGPASSWORD=X pg_isready',
  'curl -H "Authorization: Bearer X" localhost',
  'curl -u admin:X localhost',
  'redis-cli -h localhost -a X ping',
  'mysqladmin ping -uroot -pX',
  '<password>X</password>',
  '- name: DB_PASSWORD\n  value: X',
])('the password in %s is hidden', (form) => {
  expect(withoutCredentials(form.replace('X', 'hunter2'), hidden)).toBe(form.replace('X', '(hidden)'));
});

test.for(['redis-cli -a "$REDIS_PASSWORD" ping', 'pg_isready -p 5432', 'http://db:8080/passes', 'ls -a /tmp'])(
  '%s stays',
  (text) => {
    expect(withoutCredentials(text, hidden)).toBe(text);
  },
);

test.for([
  [{ env: [{ name: 'DB_PASSWORD', value: 'hunter2' }] }],
  [{ args: ['--token', 'hunter2'] }],
  [{ env: [{ name: 'URL', value: 'amqp://app:hunter2@queue' }] }],
])('a change to %j shows no password', ([fields]) => {
  const template = (more) => ({ spec: { containers: [{ name: 'app', ...more }] } });
  const other = JSON.parse(JSON.stringify(fields).replace('hunter2', 'hunter3'));
  for (const before of [{}, other]) {
    const changes = templateChanges(template(before), template(fields)).map((each) => new Masker().change(each));
    expect([changes.length, JSON.stringify(changes).includes('hunter')]).toEqual([1, false]);
  }
});

test.for([
  ['jdbc:postgresql://db/x?user=a&password=X&ssl=true', 'hunter2'],
  ['https://api/v1?access_token=X', 'hunter'],
  ['postgres://me@server:X@db/x', 'hunter'],
  ['postgres://app:X@db/x?by=a@b', 'hun@ter2'],
  ['postgres://app:X@db/x', 'hun/ter+2'],
  ['https://X@git.example.com/x', 'ghp0hunter2'],
  ['app:X@tcp(db:3306)/x', 'hunter'],
  ['Server=db;Password=X;Pooling=true', 'hunter'],
])('the password in the address %s is hidden everywhere', ([form, password]) => {
  expect(new Masker().outgoing(form.replace('X', password))).toBe(form.replace('X', '(hidden)'));
});

test.for([
  '{"url":"http://api:8080","admin":"ops@example.com"}',
  'http://api:8080/users/bob@example.com/2',
  'ssh://git@example.com/x',
  'failed to read token: permission denied',
  'Basic auth is not set up',
  'deployment/auth: 0 of 1 pods',
])('%s is no password', (text) => {
  expect(withoutCredentials(text, hidden)).toBe(text);
});

test.for([
  ['DB_PASSWORD', 'plain', true],
  ['ENCRYPTION_KEY', 'k3yk3yk3y', true],
  ['ROUTING_KEY', 'orders', false],
  ['PUBLIC_KEY', 'k3yk3yk3y', false],
  ['TOKEN_TTL', '3600', false],
  ['DB_PASSWORD_FILE', '/run/pw', false],
])('the variable %s=%s is a credential: %s', ([name, value, expected]) => {
  expect(isCredential(name, value)).toBe(expected);
});
