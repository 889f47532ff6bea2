// The HTTP API. The token, if there is one, is kept until the tab closes.

const TIMEOUT_MS = 30_000;

export class ApiError extends Error {
  /** `status` is 0 when the daemon gave no answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value.replace(/[^!-~]/g, "")),
};

/** A GET, or a POST if there is a body. */
export async function api(route, body) {
  const headers = { "Content-Type": "application/json" };
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  const response = await fetch(`api/${route}`, {
    method: body ? "POST" : "GET",
    headers,
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new ApiError(0, "the daemon does not answer");
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({ error: response.statusText }));
  throw new ApiError(response.status, refusal.error);
}
