import type { Container } from './container.js';
import { type Image, parseImage } from './images.js';
import { configFailure, keyReader } from './references.js';
import { nextBackOff, pause } from './time.js';

/** The kubelet takes 10 to 15 s to try again, which would only slow the tests down. */
const RETRY_SECONDS = 2;

/** Waits until a container has its image and configuration, reporting what it lacks. `undefined` if stopped first. */
export async function prepare(container: Container, stop: AbortSignal): Promise<Image | undefined> {
  const { host } = container.pod;
  let backOff = 0;
  const refuse = (reason: string, message: string, eventMessage: string = reason): void => {
    container.event('Warning', 'Failed', `Error: ${eventMessage}`);
    container.wait(reason, message);
  };

  async function backOffPull(name: string, failure: string): Promise<void> {
    container.event('Warning', 'Failed', `Failed to pull image "${name}": ${failure}`);
    refuse('ErrImagePull', failure);
    if (!(await pause(RETRY_SECONDS, stop))) return;
    const message = `Back-off pulling image "${name}"`;
    container.event('Normal', 'BackOff', message);
    refuse('ImagePullBackOff', host.minor >= 32 ? `${message}: ErrImagePull: ${failure}` : message);
    backOff = nextBackOff(backOff);
    await pause(backOff - 2 * RETRY_SECONDS, stop);
  }

  async function obtainImage(): Promise<Image | undefined> {
    const { image: name = '', imagePullPolicy } = container.spec;
    const image = parseImage(name);
    if ('invalid' in image) {
      const message = `Failed to apply default image tag "${name}": couldn't parse image name "${name}": ${image.invalid}`;
      container.event('Warning', 'InspectFailed', message);
      return void refuse('InvalidImageName', message);
    }
    if (imagePullPolicy !== 'Always' && host.images.has(image)) {
      container.event('Normal', 'Pulled', `Container image "${name}" already present on machine`);
      return image;
    }
    if (imagePullPolicy === 'Never') {
      const message = `Container image "${name}" is not present with pull policy of Never`;
      container.event('Warning', 'ErrImageNeverPull', message);
      return void refuse('ErrImageNeverPull', message);
    }
    container.event('Normal', 'Pulling', `Pulling image "${name}"`);
    const began = Date.now();
    const failure = await host.images.pull(image, stop);
    if (stop.aborted) return undefined;
    if (failure) return void (await backOffPull(name, failure));
    const ms = Date.now() - began;
    const took = ms < 1000 ? `${ms}ms` : `${ms / 1000}s`;
    const size = host.minor >= 30 ? '. Image size: 2200000 bytes.' : '';
    container.event(
      'Normal',
      'Pulled',
      `Successfully pulled image "${name}" in ${took} (${took} including waiting)${size}`,
    );
    return image;
  }

  while (!stop.aborted) {
    const image = await obtainImage();
    if (image) {
      const pod = container.pod.object;
      const failure = await configFailure(pod, container.spec, keyReader(host, pod.metadata.namespace));
      if (!failure) return stop.aborted ? undefined : image;
      refuse('CreateContainerConfigError', failure, failure);
    }
    await pause(RETRY_SECONDS, stop);
  }
  return undefined;
}
