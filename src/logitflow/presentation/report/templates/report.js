(() => {
  // Folded detail opens for a link into it, and for print.
  function unfoldTarget() {
    const target = document.getElementById(location.hash.slice(1));
    if (!target?.closest("details:not([open])")) return;
    for (let fold; (fold = target.closest("details:not([open])")); ) fold.open = true;
    target.scrollIntoView();
  }
  addEventListener("hashchange", unfoldTarget);
  unfoldTarget();

  const unfolded = [];
  addEventListener("beforeprint", () => {
    unfolded.push(...document.querySelectorAll("details:not([open])"));
    for (const fold of unfolded) fold.open = true;
  });
  addEventListener("afterprint", () => {
    for (const fold of unfolded.splice(0)) fold.open = false;
  });

  // The contents mark the section being read, and keep its link in view.
  const list = document.querySelector("nav ol");
  const watcher = new IntersectionObserver(
    (entries) => {
      const section = entries.findLast((entry) => entry.isIntersecting)?.target;
      if (!section) return;
      list.querySelector("[aria-current]")?.removeAttribute("aria-current");
      const link = list.querySelector(`[href="#${section.id}"]`);
      link.setAttribute("aria-current", true);
      list.scrollLeft = link.offsetLeft - (list.clientWidth - link.offsetWidth) / 2;
    },
    { rootMargin: "-20% 0px -79% 0px" },
  );
  for (const section of document.querySelectorAll("main > section")) watcher.observe(section);
})();
