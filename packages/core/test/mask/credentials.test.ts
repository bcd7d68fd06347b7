import { expect, test } from 'vitest';
import { templateChanges } from '../../src/await/diagnosis/template-changes.js';
import { withoutCredentials } from '../../src/mask/credentials.js';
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
