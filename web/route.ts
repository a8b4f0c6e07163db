import { useCallback, useLayoutEffect, useState } from "preact/hooks";

/** What the page shows. It is kept in the URL's fragment, which is never sent to the server. */
export type Route = Partial<Record<"tab" | "post" | "file" | "discussion" | "search" | "sort" | "page", string>>;

/** Merges `changes` into the route, where undefined or "" removes a key. "push" adds an entry that Back can leave. */
export type Navigate = (changes: Route, mode?: "push" | "replace") => void;

const readRoute = (): Route => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function useRoute(): [route: Route, navigate: Navigate] {
  const [route, setRoute] = useState(readRoute);
  useLayoutEffect(() => {
    const handlePopState = (): void => setRoute(readRoute());
    addEventListener("popstate", handlePopState);
    return () => removeEventListener("popstate", handlePopState);
  }, []);
  const navigate = useCallback<Navigate>((changes, mode = "push") => {
    const hash = `#${new URLSearchParams(Object.entries({ ...readRoute(), ...changes }).filter(([, value]) => value))}`;
    if (hash !== location.hash) history[`${mode}State`](null, "", hash);
    setRoute(readRoute());
  }, []);
  return [route, navigate];
}
