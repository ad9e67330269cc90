import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pluralOf } from './objects.js';

/** As much of an API server as the extender uses: paged lists and watches. While `up` is false it answers 503. */
export async function startListingApi(objects = [], { up = true } = {}) {
  const collections = new Map();
  const collection = (plural) => collections.get(plural) ?? collections.set(plural, { items: new Map(), events: [], watchers: new Set() }).get(plural);

  function change(type, given) {
    const { items, events, watchers } = collection(pluralOf(given.kind));
    const uid = `${given.metadata.namespace}/${given.metadata.name}`;
    const object = { ...given, metadata: { uid, ...given.metadata, resourceVersion: String(events.length + 1) } };
    if (type === 'DELETED') items.delete(uid);
    else items.set(uid, object);
    events.push({ type, object });
    for (const watcher of watchers) watcher.write(`${JSON.stringify({ type, object })}\n`);
  }

  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, 'http://localhost');
    const { items, events, watchers } = collection(pathname.split('/').at(-1));
    api.requests++;
    if (!api.up) return response.writeHead(503).end('{"message":"down for the test"}');
    if (query.has('watch')) {
      response.flushHeaders();
      for (const event of events.slice(Number(query.get('resourceVersion')))) response.write(`${JSON.stringify(event)}\n`);
      return watchers.add(response.on('close', () => watchers.delete(response)));
    }
    const start = Number(query.get('continue'));
    const end = start + Number(query.get('limit'));
    const metadata = { resourceVersion: String(events.length), continue: end < items.size ? String(end) : undefined };
    response.end(JSON.stringify({ metadata, items: [...items.values()].slice(start, end) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const dir = mkdtempSync(join(tmpdir(), 'ioqos-listing-'));
  const kubeconfig = join(dir, 'kubeconfig');
  const cluster = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, 'insecure-skip-tls-verify': true };
  const contexts = [{ name: 'test', context: { cluster: 'test', user: 'test' } }];
  writeFileSync(kubeconfig, JSON.stringify({ clusters: [{ name: 'test', cluster }], users: [{ name: 'test', user: {} }], contexts, 'current-context': 'test' }));

  const api = {
    up,
    dir,
    kubeconfig,
    requests: 0,
    put: (...changed) => changed.flat().forEach((object) => change('MODIFIED', object)),
    remove: (...gone) => gone.flat().forEach((object) => change('DELETED', object)),
    stop() {
      server.close().closeAllConnections();
      rmSync(dir, { recursive: true, force: true });
    },
  };
  api.put(objects);
  return api;
}
