//! What a browser gets on its way through a sign-in: a redirect, or a page that says what failed.

use axum::{
    http::{HeaderValue, StatusCode, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use maud::{DOCTYPE, Markup, html};
use schemars::SchemaGenerator;
use serde_json::{Value, json};
use url::Url;

use crate::{Error, Result, http::reply::Reply};

const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; \
                      form-action 'none'; frame-ancestors 'none'";
/// From `T/sso/ROUTE`, under any prefix.
const CONSOLE: &str = "../../../../console";

pub struct Visit(Response);

impl Visit {
    /// `again` is where another try begins. A program gets a problem document in place of the page.
    pub fn new(
        request: &Parts,
        next: Result<Url>,
        again: Option<String>,
        cookies: Vec<HeaderValue>,
    ) -> Self {
        let accepted = request.headers.get(header::ACCEPT);
        let accepted = accepted.and_then(|it| it.to_str().ok()).unwrap_or_default();
        let mut response = match next {
            Ok(url) => Redirect::to(url.as_str()).into_response(),
            Err(error) if accepted.contains("text/html") => failure(&error, again.as_deref()),
            Err(error) => error.into_response(),
        };
        let headers = response.headers_mut();
        for (name, value) in [
            (header::CACHE_CONTROL, "no-store"),
            // The address holds a code, or a link's credential.
            (header::REFERRER_POLICY, "no-referrer"),
            (header::CONTENT_SECURITY_POLICY, POLICY),
        ] {
            headers.insert(name, HeaderValue::from_static(value));
        }
        for cookie in cookies {
            headers.append(header::SET_COOKIE, cookie);
        }
        Self(response)
    }
}

fn failure(error: &Error, again: Option<&str>) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Not signed in · Stateward" }
                link rel="icon" href={ (CONSOLE) "/icon.svg" };
                @for sheet in ["theme", "shell", "controls", "parts", "sso"] {
                    link rel="stylesheet" href={ (CONSOLE) "/style/" (sheet) ".css" };
                }
            }
            body {
                main.sign-in {
                    div.brand { img src={ (CONSOLE) "/icon.svg" } alt=""; "Stateward" }
                    section.card.sign-in-failure {
                        h1 { "You could not be signed in" }
                        div.callout.bad role="alert" { div { p { (sentence(error.detail())) } } }
                        footer {
                            a.button href=(CONSOLE) { "Go to the console" }
                            @if let Some(again) = again {
                                a.button.primary href=(again) { "Try again" }
                            }
                        }
                    }
                }
            }
        }
    };
    let status = StatusCode::from_u16(error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    stateward_base::problem::respond(status, "text/html; charset=utf-8", page.into_string())
}

/// An error's detail, with a capital, a full stop, and its quoted names as code.
fn sentence(detail: &str) -> Markup {
    let mut text = format!("{detail}.");
    if let Some(initial) = text.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 0 { (part) } @else { code { (part) } }
        }
    }
}

impl Reply for Visit {
    fn respond(self) -> Response {
        self.0
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        let problem = |name: &str| json!({"$ref": format!("#/components/responses/{name}")});
        json!({
            "303": {"description": "The next step. A browser gets any failure as a page."},
            "403": problem("Forbidden"),
            "409": problem("Conflict"),
            "429": problem("Overloaded"),
        })
    }
}
