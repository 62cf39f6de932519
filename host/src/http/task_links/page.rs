//! The document around every page, and the headers that keep it and its address private.

use std::sync::LazyLock;

use axum::{
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

/// Within the page, so that a proxy need let nothing else through.
const STYLE: &str = concat!(
    include_str!("../../../console/web/style/theme.css"),
    include_str!("../../../console/web/style/controls.css"),
    include_str!("../../../console/web/style/parts.css"),
    include_str!("../../../console/web/style/link.css"),
);

static LOGO: LazyLock<String> = LazyLock::new(|| {
    let drawing = include_str!("../../../console/web/icon.svg");
    let drawing = BASE64_STANDARD.encode(drawing);
    format!("data:image/svg+xml;base64,{drawing}")
});

static POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; img-src data:; base-uri 'none'; \
         form-action 'self'; frame-ancestors 'none'"
    )
});

pub fn page(status: StatusCode, content: Markup) -> Response {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                // Link previews and a browser's history keep the title, so it tells nothing.
                title { "Stateward" }
                link rel="icon" href=(*LOGO);
                style { (PreEscaped(STYLE)) }
            }
            body {
                header.masthead { img src=(*LOGO) alt="" width="22" height="22"; "Stateward" }
                main.stack { (content) }
            }
        }
    };
    private((status, Html(document.into_string())))
}

pub fn private(response: impl IntoResponse) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY.as_str()),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ];
    (headers, [("x-robots-tag", "noindex")], response).into_response()
}
