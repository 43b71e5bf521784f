/** The data of the `--html` files of `colo check`, `colo advise` and `colo forecast`. */
import type { Advice } from '../advise/advice.ts';
import type { Outcome } from '../advise/advisor.ts';
import type { ComparedResult } from '../check/baseline.ts';
import type { Forecast } from '../forecast/forecast.ts';
import type { Study } from '../measure/study.ts';
import { checkSummary } from '../report/check-text.ts';
import { advicePicture } from './advice.ts';
import { forecastPicture } from './forecast.ts';
import { layoutPicture } from './layout.ts';
import type { Report } from './model.ts';
import { recordsOf, withCheck } from './queries.ts';

export async function checkReport(studied: Study, result: ComparedResult): Promise<Report> {
  const records = recordsOf(studied).map((record, index) => withCheck(record, result.queries[index]!));
  const layout = await layoutPicture(studied, records, result);
  return { command: 'check', isOk: result.ok, summary: checkSummary(result), layout };
}

export const adviceReport = async (outcome: Outcome, advice: Advice): Promise<Report> => ({
  command: 'advise',
  advice: await advicePicture(outcome, advice),
});

export const forecastReport = async (studied: Study, forecast: Forecast): Promise<Report> => ({
  command: 'forecast',
  forecast: forecastPicture(forecast),
  layout: await layoutPicture(studied, recordsOf(studied), { findings: forecast.findings }),
});
