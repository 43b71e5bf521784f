/** A vitest reporter for CI, where everything is installed: a test that was skipped fails the run. */
export default class NoSkips {
  onTestRunEnd(modules) {
    const skipped = modules
      .flatMap(({ children }) => [...children.allSuites(), ...children.allTests()])
      // A suite whose set-up is missing may have made no tests at all.
      .filter((item) => (item.type === 'suite' ? item.state() : item.result().state) === 'skipped');
    for (const { module, fullName } of skipped) console.error(`Skipped: ${module.relativeModuleId} > ${fullName}`);
    if (skipped.length === 0) return;
    console.error('With COLO_REQUIRE_CLIENTS set, no test may be skipped.');
    process.exitCode = 1;
  }
}
