/** What the FE and the Design page send each other. */
import type { BackendChange, DesignEdits, DesignSource, ExploredLayout, TakenDatabase } from '#design/explore/requests';
import type { AdvicePicture, ForecastPicture } from '#design/pictures/model';
import type { Step } from '#design/plan/progress';

export type * from '#design/explore/requests';
export type * from '#design/pictures/model';
export type { Step };

/** The routes under `/api/console/design/`. Each takes a POST of JSON, and answers with one `DesignEvent` a line. */
export interface DesignApi {
  take(request: { database: string }): TakenDatabase;
  layout(request: { source: DesignSource; edits: DesignEdits }): ExploredLayout;
  advice(request: { source: DesignSource; backends?: number }): AdvicePicture;
  forecast(request: { source: DesignSource; edits: DesignEdits; change: BackendChange }): ForecastPicture;
}

/** A `result` or an `error` is the last. Closing the connection cancels the work. */
export type DesignEvent<Result = unknown> =
  { readonly step: Step } | { readonly draft: Result } | { readonly result: Result } | { readonly error: string };
