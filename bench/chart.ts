/** A report as grouped bars. */
import { parse, View } from 'vega';
import { compile, type TopLevelSpec } from 'vega-lite';
import { baselineOf, describeFigure, inWords, type Report } from './report.ts';

const COLOURS = ['#8a94a3', '#12876f', '#3d7fd1', '#e0982c', '#c8504b', '#8560b8'];

function barsOf({ results, charted }: Report) {
  return results.flatMap((result) => {
    const { contestant, timing, figures } = result;
    const bar = { case: result.case, contestant };
    if (charted) {
      const figure = Number(figures?.[charted]);
      const value = charted.endsWith('Bytes') ? figure / 2 ** 20 : figure;
      return Number.isNaN(value)
        ? []
        : [{ ...bar, value, low: value, high: value, label: describeFigure(charted, figure) }];
    }
    if (!timing) return [];
    const unitMs = baselineOf(results, result)!.medianMs;
    const value = timing.medianMs / unitMs;
    const label = `${value.toFixed(2)}× (${describeFigure('', timing.medianMs)} ms)`;
    return [{ ...bar, value, low: timing.minMs / unitMs, high: timing.maxMs / unitMs, label }];
  });
}

export function chartOf(report: Report): Promise<string> {
  const { charted, title } = report;
  const values = barsOf(report);
  const axisTitle = charted
    ? inWords(charted).replace(/ bytes$/, ', MB')
    : 'median time and range, as a multiple of the first bar of each case';
  const contestants = [...new Set(values.map((bar) => bar.contestant))];
  const spec: TopLevelSpec = {
    title: { text: title, anchor: 'start' },
    background: 'white',
    width: 520,
    height: { step: 11 },
    data: { values },
    encoding: {
      y: { field: 'case', type: 'nominal', sort: null, title: null, axis: { labelLimit: 280, ticks: false } },
      yOffset: { field: 'contestant', sort: contestants },
    },
    layer: [
      {
        mark: 'bar',
        encoding: {
          x: { field: 'value', type: 'quantitative', title: axisTitle },
          color: {
            field: 'contestant',
            title: null,
            scale: { domain: contestants, range: COLOURS.slice(contestants[0] === 'DuckDB' ? 0 : 1) },
            legend: { orient: 'top' },
          },
        },
      },
      {
        mark: { type: 'rule', color: '#333' },
        encoding: { x: { field: 'low', type: 'quantitative' }, x2: { field: 'high' } },
      },
      {
        mark: { type: 'text', align: 'left', dx: 4, fontSize: 9 },
        encoding: { x: { field: 'high', type: 'quantitative' }, text: { field: 'label' } },
      },
    ],
    config: { view: { stroke: null } },
  };
  return new View(parse(compile(spec).spec), { renderer: 'none' }).toSVG();
}
