export type TestbedErrorCode = 'BinariesMissing' | 'InstallFailed' | 'StartFailed';

/** Its message says what to do, so a script can print it without a stack trace. */
export class TestbedError extends Error {
  override readonly name = 'TestbedError';

  constructor(
    readonly code: TestbedErrorCode,
    message: string,
  ) {
    super(message);
  }
}
