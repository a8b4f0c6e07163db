// The entry point of the script that is embedded in an HTML report.
import { hydrate } from "preact";
import { Thread } from "../src/report/components/thread.tsx";

// A report can contain a whole corpus, so each discussion is hydrated only when it approaches the viewport.
const observer = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
      observer.unobserve(target);
      const [container, jsonScript] = target.children;
      hydrate(<Thread {...JSON.parse(jsonScript.textContent)} />, container);
    }
  },
  { rootMargin: "100%" },
);
for (const discussion of document.querySelectorAll(".discussion")) observer.observe(discussion);
