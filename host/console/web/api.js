// The HTTP API. Its paths are relative to the page, which is `/console` under whatever prefix.

import { isObject, parse, stringify } from "./json.js";
import { address } from "./place.js";
import { currentToken } from "./token.js";

const LARGEST_PAGE = 1000;

/** An answer that is not a success, or the lack of one. */
export class Problem extends Error {
  /** @param {number} status @param {{code?: string, detail: string, problems?: string[]}} document */
  constructor(status, { code, detail, problems = [] }) {
    super(detail);
    this.status = status;
    this.code = code;
    this.problems = problems;
  }
}

/** @param {unknown} error @param {number} status @returns {error is Problem} */
export function hasStatus(error, status) {
  return error instanceof Problem && error.status === status;
}

let checkBeforeChange = async () => {};

/** @param {() => Promise<void>} check Runs before every request but a GET, and stops it by failing. */
export function beforeEachChange(check) {
  checkBeforeChange = check;
}

/** One path under `/v1`. */
export class Api {
  /** @type {Record<string, string>} */
  headers = {};

  /** @param {string[]} path */
  constructor(...path) {
    this.path = path;
  }

  /** @param {string[]} path */
  at(...path) {
    return new Api(...this.path, ...path).sending(this.headers);
  }

  /** The same path, with these headers on its requests. @param {Record<string, string>} headers */
  sending(headers) {
    return Object.assign(new Api(...this.path), { headers: { ...this.headers, ...headers } });
  }

  /** The host answers 412 unless the resource still has this tag. @param {string} etag */
  ifMatch(etag) {
    return this.sending({ "If-Match": etag });
  }

  /** An answer that has an entity tag gives it as `etag`. @param {Query} [query] */
  get(query) {
    return this.request("GET", query);
  }

  /** @param {unknown} body A file, or what becomes JSON. @param {Query} [query] */
  put(body, query) {
    return this.request("PUT", query, body);
  }

  /** Like `put`, for someone who means to add a thing and not to replace one. @param {unknown} body @param {Query} [query] */
  async create(body, query) {
    try {
      return await this.sending({ "If-None-Match": "*" }).put(body, query);
    } catch (error) {
      if (!hasStatus(error, 412)) throw error;
      throw new Problem(409, { detail: "that name is in use; choose another, or edit what has it" });
    }
  }

  /** @param {unknown} [body] @param {Query} [query] */
  post(body = {}, query = {}) {
    return this.request("POST", query, body);
  }

  /** @param {Query} [query] */
  delete(query) {
    return this.request("DELETE", query);
  }

  /**
   * The first `most` items of a list, over as many pages as that takes.
   * @template T
   * @param {Query} [query]
   * @returns {Promise<List<T>>}
   */
  async list(query = {}, most = Number.POSITIVE_INFINITY) {
    /** @type {List<T>} */
    const list = { items: [], next: null };
    do {
      const limit = Math.min(most - list.items.length, LARGEST_PAGE);
      const page = await this.get({ ...query, limit, cursor: list.next });
      list.items.push(...page.items);
      list.next = page.next;
    } while (list.next && list.items.length < most);
    return list;
  }

  /** @param {string} method @param {Query} [query] @param {unknown} [body] */
  async request(method, query, body) {
    // A browser would resolve these, and so ask for something else.
    if (this.path.some((segment) => /^\.{0,2}$/.test(segment))) {
      throw new Problem(404, { detail: "a name cannot be empty, `.` or `..`" });
    }
    if (method !== "GET") await checkBeforeChange();
    const headers = new Headers({ ...authorization(currentToken()), ...this.headers });
    if (body !== undefined) headers.set("Content-Type", body instanceof File ? "application/wasm" : "application/json");
    const sent = body === undefined || body instanceof File ? body : stringify(body);
    const url = address(["v1", ...this.path], query);
    const { status, text, etag } = await exchange(url, { method, headers, body: sent });
    if (status < 300) {
      const answer = text ? parse(text) : null;
      return etag && isObject(answer) ? { etag, ...answer } : answer;
    }
    // A token that is only being tried says nothing of the one in use.
    if (status === 401 && !this.headers.Authorization) dispatchEvent(new Event("unauthenticated"));
    throw problemOf(status, text);
  }
}

/** @param {string | null} token @returns {Record<string, string>} */
export function authorization(token) {
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/** @param {string} url @param {RequestInit} request */
async function exchange(url, request) {
  try {
    // What has been erased must not stay in the browser's cache.
    const response = await fetch(url, { ...request, cache: "no-store" });
    return { status: response.status, text: await response.text(), etag: response.headers.get("ETag") };
  } catch {
    const doubt = request.method === "GET" ? "" : "; look at what is there before you try again";
    throw new Problem(0, { detail: `the host did not answer${doubt}` });
  }
}

/** @param {number} status @param {string} text */
function problemOf(status, text) {
  try {
    const document = JSON.parse(text);
    if (typeof document.detail === "string") return new Problem(status, document);
  } catch {
    // A proxy's own error page.
  }
  return new Problem(status, { detail: `the answer was HTTP ${status}` });
}

/** @param {string} name */
export function tenantApi(name) {
  return new Api("tenants", name);
}
