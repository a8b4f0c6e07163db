// Opens files for the Browse tab, and keeps the results in IndexedDB so that a reload or Back finds them again.
import { del, delMany, get, keys, set } from "idb-keyval";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Discussion } from "../src/corpus/discussion.ts";
import { getErrorMessage } from "../src/utils/errors.ts";
import { ApiError, type ColumnMapping, uploadFiles } from "./api.ts";
import type { Navigate, Route } from "./route.ts";

const MAX_STORED_CORPUS_COUNT = 5;

/** The discussions of the files that were opened together. */
export interface Corpus {
  displayName: string;
  discussions: Discussion[];
  /** What the reader skipped or assumed. */
  notes: string[];
}

export interface Upload {
  displayName: string;
  files: File[] | Promise<File[]>;
  columns: ColumnMapping;
  /** Absent while the upload is pending. */
  errorMessage?: string;
  /** Present if the error can be fixed by mapping these columns. */
  columnNames?: string[];
}

export interface CorpusLoader {
  /** The corpus that the route names. It is "missing" if this browser no longer stores it. */
  corpus?: Corpus | "loading" | "missing";
  /** The pending or failed upload. */
  upload?: Upload;
  openFiles(displayName: string, files: Upload["files"], columns?: ColumnMapping): Promise<void>;
  cancelUpload(): void;
  showCorpus(corpus: Corpus): Promise<void>;
  /** Leaves the corpus, and deletes the browser's copy of it. */
  closeCorpus(): void;
}

const CLEARED_ROUTE: Route = { file: "", discussion: "", search: "", sort: "", page: "" };

async function storeCorpus(id: string, corpus: Corpus): Promise<void> {
  // Keys are timestamps, so they are listed oldest first.
  await delMany((await keys()).slice(0, 1 - MAX_STORED_CORPUS_COUNT));
  await set(id, corpus);
}

export function useCorpusLoader({ file: corpusId }: Route, navigate: Navigate): CorpusLoader {
  const [loaded, setLoaded] = useState<{ id: string; corpus: Corpus | "missing" }>();
  const [upload, setUpload] = useState<Upload>();
  const controllerRef = useRef<AbortController>(undefined);
  useEffect(() => {
    if (corpusId === undefined || corpusId === loaded?.id) return undefined;
    let isCurrent = true;
    Promise.try(() => get<Corpus>(corpusId))
      .catch(() => undefined)
      .then((corpus) => isCurrent && setLoaded({ id: corpusId, corpus: corpus ?? "missing" }));
    return () => {
      isCurrent = false;
    };
  }, [corpusId, loaded]);

  const cancelUpload = (): void => {
    controllerRef.current?.abort();
    setUpload(undefined);
  };
  const showCorpus = async (corpus: Corpus): Promise<void> => {
    const id = String(Date.now());
    await storeCorpus(id, corpus).catch(() => corpus.notes.push("This browser will not keep the file after a reload."));
    cancelUpload();
    setLoaded({ id, corpus });
    navigate({ ...CLEARED_ROUTE, file: id, discussion: corpus.discussions.length === 1 ? "1" : "" });
  };
  return {
    corpus: corpusId === undefined ? undefined : corpusId === loaded?.id ? loaded.corpus : "loading",
    upload,
    cancelUpload,
    showCorpus,
    async openFiles(displayName, files, columns = {}) {
      cancelUpload();
      controllerRef.current = new AbortController();
      const { signal } = controllerRef.current;
      navigate({ tab: "Browse" });
      setUpload({ displayName, files, columns });
      try {
        const { discussions, notes } = await uploadFiles(await files, columns, signal);
        if (discussions.length === 0) throw new Error(`There is no discussion in ${displayName}. ${notes.join(" ")}`);
        await showCorpus({ displayName, discussions, notes });
      } catch (error) {
        const columnNames = error instanceof ApiError ? error.columnNames : undefined;
        if (!signal.aborted)
          setUpload({ displayName, files, columns, errorMessage: getErrorMessage(error), columnNames });
      }
    },
    closeCorpus() {
      // Storage that cannot be opened holds nothing to delete.
      Promise.try(() => del(corpusId as string)).catch(() => {});
      setLoaded(undefined);
      navigate(CLEARED_ROUTE);
    },
  };
}
