import type { RefObject } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';

/** State that outlasts a change of page and a reload of its tab. */
export function useTabState<T>(key: string, initial: T): [value: T, update: (change: (old: T) => T) => void] {
  const [value, setValue] = useState<T>(() => JSON.parse(sessionStorage.getItem(key) ?? 'null') ?? initial);
  const update = (change: (old: T) => T): void =>
    setValue((old) => {
      const changed = change(old);
      try {
        sessionStorage.setItem(key, JSON.stringify(changed));
      } catch {
        // What is beyond the browser's quota is kept only in the page.
      }
      return changed;
    });
  return [value, update];
}

/** In pixels. It is 0 until the element has been measured, which is before it is first painted. */
export function useWidth(element: RefObject<HTMLElement | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = (): void => setWidth(element.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);
  return width;
}
