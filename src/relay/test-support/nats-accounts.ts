import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { nkeys } from '@nats-io/transport-node';

/** A server's config with an operator and one account, and the credentials file of that account's user. */
export function natsAccounts(folder: string) {
  const [operator, user] = [nkeys.createOperator(), nkeys.createUser()];
  const [system, account] = [nkeys.createAccount(), nkeys.createAccount()];
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, imports: -1, exports: -1, wildcards: true };
  const storage = { disk_storage: -1, streams: -1, consumer: -1 };
  const config = {
    operator: jwt(operator, operator, { type: 'operator' }),
    system_account: system.getPublicKey(),
    resolver: 'MEMORY',
    resolver_preload: {
      [system.getPublicKey()]: jwt(operator, system, { type: 'account', limits }),
      [account.getPublicKey()]: jwt(operator, account, {
        type: 'account',
        limits: { ...limits, ...storage },
      }),
    },
  };
  const block = (title, text) => `-----BEGIN ${title}-----\n${text}\n------END ${title}------\n`;
  const [configFile, credsFile] = [join(folder, 'nats.conf'), join(folder, 'user.creds')];
  writeFileSync(configFile, JSON.stringify(config, null, 2));
  writeFileSync(
    credsFile,
    block('NATS USER JWT', jwt(account, user, { type: 'user', ...unlimited })) +
      block('USER NKEY SEED', Buffer.from(user.getSeed())),
  );
  return { configFile, credsFile };
}

function jwt(issuer, subject, claims) {
  const nats = { ...claims, version: 2 };
  const signed = [
    { typ: 'JWT', alg: 'ed25519-nkey' },
    { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), iat: 1, nats },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}
