/** The entry of the process that `Decoder` starts. It exits by itself when its channel closes. */
import { LauncherChannel, type NoCalls } from '#shared/process/launcher-channel';
import { type DecodedBatch, type DecodeRequest, readBatches } from './columnar-batches.ts';

export interface DecoderApi {
  open(request: DecodeRequest): void;
  /** Undefined at the end of the file, which is then closed. */
  next(request: undefined): DecodedBatch | undefined;
}

let batches: ReturnType<typeof readBatches> | undefined;

new LauncherChannel<NoCalls, DecoderApi>(process, {
  open: (request) => {
    batches = readBatches(request);
  },
  next: async () => (await batches?.next())?.value,
});
