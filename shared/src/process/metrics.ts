/** `/metrics`. Counters are plain numbers where the work happens, and prom-client is loaded at the first scrape. */
import { FRONTEND_ID } from '../plan/fragments.ts';
import { peerTotals } from '../rpc/traffic.ts';

export interface Metric {
  /** A name that ends in `_total` is a counter, any other a gauge. */
  readonly name: string;
  readonly help: string;
  readonly value: number | readonly (readonly [labels: Record<string, string>, value: number])[];
}

function processMetrics(): Metric[] {
  const { user, system } = process.cpuUsage();
  return [
    {
      name: 'colo_network_bytes_total',
      help: 'Bytes of the messages that this process sent to a peer, and of their replies',
      value: [...peerTotals()].map(({ kind, peerId, bytes }) => [
        { kind, peer: peerId === FRONTEND_ID ? 'fe' : String(peerId) },
        bytes,
      ]),
    },
    { name: 'process_cpu_seconds_total', help: 'User and system CPU time', value: (user + system) / 1e6 },
    { name: 'process_resident_memory_bytes', help: 'Resident memory', value: process.memoryUsage.rss() },
    { name: 'process_start_time_seconds', help: 'Since the Unix epoch', value: performance.timeOrigin / 1000 },
  ];
}

/** A node's own metrics and those that every node has, in Prometheus's text format. */
export async function renderMetrics(own: readonly Metric[]): Promise<{ contentType: string; text: string }> {
  const { Counter, Gauge, Registry } = await import('prom-client');
  const registry = new Registry();
  for (const { name, help, value } of [...own, ...processMetrics()]) {
    const samples = typeof value === 'number' ? [[{}, value] as const] : value;
    const labelNames = Object.keys(samples[0]?.[0] ?? {});
    const Kind = name.endsWith('_total') ? Counter : Gauge;
    const metric = new Kind({ name, help, labelNames, registers: [registry] });
    // Without labels it would start with a sample of its own.
    if (samples.length === 0) metric.remove({});
    for (const [labels, amount] of samples) metric.inc(labels, amount);
  }
  return { contentType: registry.contentType, text: await registry.metrics() };
}
