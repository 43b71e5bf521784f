/** A forecast as a picture: what a change of backends moves, and what the queries cost meanwhile. */
import { colocatedJoinCount } from '../advise/advice.ts';
import type { Forecast, PlanFigures, QueryForecast } from '../forecast/forecast.ts';
import {
  changeHeading,
  dorisLines,
  durationText,
  riskLines,
  touchedGroups,
  ungroupedLines,
  unstableText,
  waitLines,
} from '../report/change-text.ts';
import { extraBytes, forecastSummary, queryTable, tabletTable, weighted } from '../report/forecast-text.ts';
import { placeText } from '../workload/findings.ts';
import { figureOf } from './figures.ts';
import type { BackendChangePicture, ForecastPicture, QueryPhase, QueryThroughChange } from './model.ts';

const phaseOf = (figures: PlanFigures): QueryPhase => ({
  bytes: figureOf(figures.shuffleBytes, figures),
  colocated: `${colocatedJoinCount(figures.joins)} of ${figures.joins.length}`,
});

function queryThroughChange(query: QueryForecast): QueryThroughChange {
  const { meanwhile, afterwards, failsFor } = query;
  return {
    ...{ place: placeText(query), now: phaseOf(query), failsFor },
    meanwhile: meanwhile && phaseOf(meanwhile),
    afterwards: afterwards && phaseOf(afterwards),
  };
}

function changePicture(
  change: NonNullable<Forecast['change']>,
  queries: readonly QueryForecast[],
): BackendChangePicture {
  const { backendsBefore, addedCount, decommissioned, lost, bucketsMoved, copyMbps } = change;
  return {
    ...{ title: changeHeading(change), backendsBefore, addedCount, decommissioned, lost, bucketsMoved, copyMbps },
    bytes: figureOf(change.bytesMoved, change),
    duration: bucketsMoved > 0 ? durationText(change.seconds) : 'none',
    groups: touchedGroups(change).map((group) => ({
      ...{ name: group.name, bytes: figureOf(group.bytesMoved, change), reason: group.reason },
      ...{ leastSeconds: group.leastUnstableSeconds ?? 0, mostSeconds: group.unstableSeconds ?? 0 },
      duration: unstableText(group),
    })),
    risks: riskLines(change.risks),
    notes: [
      ...waitLines(change),
      ...ungroupedLines(change).map((line) => `${line} (${change.basis})`),
      ...dorisLines(change),
    ],
    queries: queries
      .filter((query) => [query, query.meanwhile, query.afterwards].some((side) => side?.shuffleBytes !== 0))
      .sort((a, b) => (a.failsFor && b.failsFor ? weighted(b) - weighted(a) : extraBytes(b) - extraBytes(a)))
      .map(queryThroughChange),
  };
}

export const forecastPicture = (forecast: Forecast): ForecastPicture => ({
  summary: forecastSummary(forecast),
  queries: queryTable(
    {
      ...forecast,
      queries: forecast.queries.toSorted((a, b) => weighted(b) - weighted(a)),
    },
    Infinity,
  ),
  tables: tabletTable({ ...forecast, tables: forecast.tables.toSorted((a, b) => b.bytes - a.bytes) }, Infinity),
  change: forecast.change && changePicture(forecast.change, forecast.queries),
});
