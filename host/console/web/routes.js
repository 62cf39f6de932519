// The console's sections and pages, and the roles that they take.

import { Problem } from "./api.js";
import { auditPage } from "./pages/audit.js";
import { contactPage, contactsPage } from "./pages/contacts.js";
import { effectListPage } from "./pages/effect-list.js";
import { erasurePage } from "./pages/erasure.js";
import { membersPage } from "./pages/groups.js";
import { instancePage } from "./pages/instance.js";
import { instancesPage } from "./pages/instances.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { limitsPage } from "./pages/limits.js";
import { notePage, notesPage } from "./pages/notes.js";
import { notificationPage, notificationsPage } from "./pages/notifications.js";
import { overviewPage } from "./pages/overview.js";
import { peoplePage } from "./pages/people.js";
import { resourcesPage } from "./pages/resources.js";
import { schedulePage, schedulesPage } from "./pages/schedules.js";
import { searchPage } from "./pages/search.js";
import { secretsPage } from "./pages/secrets.js";
import { shadowPage } from "./pages/shadow.js";
import { otherTenantPage } from "./pages/sign-in.js";
import { ssoPage } from "./pages/sso.js";
import { tasksPage } from "./pages/tasks/list.js";
import { taskPage } from "./pages/tasks/task.js";
import { tenantsPage } from "./pages/tenants.js";
import { tokensPage } from "./pages/tokens.js";
import { usagePage } from "./pages/usage.js";
import { versionsPage } from "./pages/versions.js";
import { workflowPage } from "./pages/workflow.js";
import { workflowsPage } from "./pages/workflows.js";
import { may, ownTenant } from "./session.js";

/** A section whose group is null is not in the navigation. @type {{name: string, label?: string, group: string | null, roles: Role[]}[]} */
const SECTIONS = [
  { name: "overview", group: "", roles: ["read"] },
  { name: "tasks", group: "", roles: ["read"] },
  { name: "instances", group: "", roles: ["read"] },
  { name: "effects", group: "", roles: ["read"] },
  { name: "workflows", group: "", roles: ["read", "deploy"] },
  { name: "schedules", group: "", roles: ["read"] },
  { name: "jobs", group: "", roles: ["read"] },
  { name: "search", group: null, roles: ["read"] },
  { name: "notes", group: "Memory", roles: ["read"] },
  { name: "contacts", group: "Memory", roles: ["read"] },
  { name: "erasure", group: "Memory", roles: ["admin"] },
  { name: "connectors", group: "Connections", roles: ["admin"] },
  { name: "sources", group: "Connections", roles: ["admin"] },
  { name: "hooks", group: "Connections", roles: ["admin"] },
  { name: "limits", group: "Connections", roles: ["admin"] },
  { name: "secrets", group: "Connections", roles: ["admin"] },
  { name: "people", group: "Tenant", roles: ["operate"] },
  { name: "notifications", group: "Tenant", roles: ["read"] },
  { name: "tokens", group: "Tenant", roles: ["admin"] },
  { name: "sso", label: "Single sign-on", group: "Tenant", roles: ["admin"] },
  { name: "usage", group: "Tenant", roles: ["read"] },
  { name: "audit", group: "Tenant", roles: ["admin"] },
];

/** Every second segment of a path is a name, written `*`. */
const PAGES = new Map(
  /** @type {[string, Page][]} */ ([
    ["overview", overviewPage],
    ["effects", effectListPage],
    ["search", searchPage],
    ["jobs", jobsPage],
    ["jobs/*", jobPage],
    ["erasure", erasurePage],
    ["tasks", tasksPage],
    ["tasks/*", taskPage],
    ["instances", instancesPage],
    ["workflows", workflowsPage],
    ["workflows/*", workflowPage],
    ["workflows/*/versions", versionsPage],
    ["workflows/*/shadow", shadowPage],
    ["workflows/*/instances/*", instancePage],
    ["workflows/*/instances/*/groups/*", membersPage],
    ["schedules", schedulesPage],
    ["schedules/*", schedulePage],
    ["notes", notesPage],
    ["notes/*", notePage],
    ["contacts", contactsPage],
    ["contacts/*", contactPage],
    ["connectors", resourcesPage],
    ["sources", resourcesPage],
    ["hooks", resourcesPage],
    ["limits", limitsPage],
    ["secrets", secretsPage],
    ["people", peoplePage],
    ["notifications", notificationsPage],
    ["notifications/*", notificationPage],
    ["tokens", tokensPage],
    ["sso", ssoPage],
    ["usage", usagePage],
    ["audit", auditPage],
  ]),
);

/** The sections of the navigation that the caller may open. */
export function sections() {
  return SECTIONS.filter(({ group, roles }) => group !== null && may(...roles));
}

export function home() {
  return (sections()[0] ?? SECTIONS[0]).name;
}

/** @param {Place} place @returns {Page} */
export function pageAt({ tenant, path }) {
  if (!tenant) return tenantsPage;
  if (tenant !== ownTenant()) return otherTenantPage;
  const page = PAGES.get(path.map((segment, index) => (index % 2 ? "*" : segment)).join("/"));
  const section = SECTIONS.find(({ name }) => name === path[0]);
  if (!page || !section) throw new Problem(404, { detail: "the console has no such page" });
  if (!may(...section.roles)) throw new Problem(403, { detail: `this page takes the role \`${section.roles[0]}\`` });
  return page;
}
