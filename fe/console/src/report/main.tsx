/** The script of an `--html` file. It draws the data that the file has, in place of the report's plain text. */
import { render, type VNode } from 'preact';
import type { Report } from '#fe/console/design/protocol';
import '../base.css';
import { Badge, Card, PageHead } from '../common/parts.tsx';
import { AdviceView } from '../pictures/advice.tsx';
import { ForecastView } from '../pictures/forecast.tsx';
import { Skew } from '../pictures/histograms.tsx';
import { Joins } from '../pictures/joins.tsx';
import { Findings, Lines } from '../pictures/parts.tsx';
import { Queries } from '../pictures/queries.tsx';
import { Doubts, Totals } from '../pictures/totals.tsx';
import './report.css';

function Pictures({ report }: { report: Report }): VNode {
  switch (report.command) {
    case 'check':
      return (
        <>
          <Card
            title="Result"
            aside={<Badge tone={report.isOk ? 'good' : 'bad'}>{report.isOk ? 'Passed' : 'Failed'}</Badge>}
          >
            <Lines lines={report.summary} />
          </Card>
          <Totals layout={report.layout} />
          <Doubts bytes={report.layout.bytes} />
          <Findings findings={report.layout.findings} />
          <Joins layout={report.layout} />
          <Queries layout={report.layout} />
          <Skew tables={report.layout.tables} />
        </>
      );
    case 'advise':
      return <AdviceView advice={report.advice} />;
    case 'forecast':
      return (
        <>
          <ForecastView forecast={report.forecast} />
          <Joins layout={report.layout} aside={report.forecast.change && <small>Before the change</small>} />
          <Skew tables={report.layout.tables} />
          <Findings findings={report.layout.findings} />
        </>
      );
  }
}

const report: Report = JSON.parse(document.getElementById('report')!.textContent!);
const main = document.createElement('main');
document.getElementById('text')!.replaceWith(main);
render(
  <>
    <PageHead title={document.title}>
      A figure is measured on a cluster, forecast from statistics, or guessed where a statistic is missing.
    </PageHead>
    <Pictures report={report} />
  </>,
  main,
);
