// The program that fetches Electron into its cache: download-electron.js PACKAGE_FOLDER [STALL_MS]
// The package's own install.js then unpacks it. Alone, that shows no progress at first, and hides why a request failed.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { announce } from './tools.js';

const REPORT_MS = 5000;
const [folder, stallMs = 60_000] = process.argv.slice(2);
const require = createRequire(join(folder, 'package.json'));
const { downloadArtifact, initializeProxy } = require('@electron/get');
const { env } = process;

// Under `npm start` a proxy in npm's settings arrives as npm_config_*.
const proxy = env.https_proxy || env.HTTPS_PROXY || env.npm_config_https_proxy || env.npm_config_proxy;
if (proxy) env.https_proxy = proxy;
if (env.npm_config_noproxy && !env.no_proxy && !env.NO_PROXY) env.no_proxy = env.npm_config_noproxy;
if (proxy || env.http_proxy || env.HTTP_PROXY) initializeProxy();

// A slow line may take as long as it needs, so only silence ends the download.
const stalled = new AbortController();
const silence = new Error(`nothing arrived for ${stallMs / 1000} seconds`);
const timer = setTimeout(() => stalled.abort(silence), Number(stallMs));
let reportedAt = 0;

function getProgressCallback({ transferred, total }) {
  timer.refresh();
  if (Date.now() - reportedAt < REPORT_MS) return;
  reportedAt = Date.now();
  const megabytes = (bytes) => Math.round(bytes / 1e6);
  announce(`downloading Electron: ${megabytes(transferred)}${total ? ` of ${megabytes(total)}` : ''} MB`);
}

try {
  const usesRemoteChecksums =
    env.electron_use_remote_checksums || env.npm_config_electron_use_remote_checksums;
  await downloadArtifact({
    artifactName: 'electron',
    version: require('./package.json').version,
    checksums: usesRemoteChecksums ? undefined : require('./checksums.json'),
    cacheRoot: env.electron_config_cache,
    downloadOptions: { quiet: true, signal: stalled.signal, getProgressCallback },
  });
} catch (error) {
  // `fetch` says only "fetch failed", and keeps the reason in its cause.
  let reason = error;
  while (reason.cause instanceof Error) reason = reason.cause;
  announce(`Electron's download failed: ${reason.message || reason.code}`);
  process.exitCode = 1;
} finally {
  clearTimeout(timer);
}
