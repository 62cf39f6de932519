// jobs

/** @type {Page} */
export async function jobsPage() {
  return [];
}
