//! Asks a provider whether an effect was applied. Absence has to be proved: by a 404, or by the last page of a list.

use std::collections::BTreeMap;

use reqwest::{
    Method, StatusCode,
    header::{CACHE_CONTROL, HeaderValue},
};
use serde::Deserialize;
use stateward_rules::{
    Cause, Lookup, Reason, Span,
    json::{self, Tree},
    name::quote,
};
use url::Url;

use super::{Errand, WORDS, WORDS_IN_BODY};
use crate::{
    egress::{Answer, Endpoint, Filling, Unfilled},
    template::Template,
};

const MOST_PAGES: usize = 100;
/// Where lists commonly say that they go on. Any of them rules out absence, whatever `paging` says.
const SIGNS_OF_MORE: [&str; 11] = [
    "/has_more",
    "/hasMore",
    "/next",
    "/next_page",
    "/next_page_uri",
    "/next_cursor",
    "/nextPageToken",
    "/links/next",
    "/meta/next_page_url",
    "/paging/next",
    "/response_metadata/next_cursor",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LookupSettings {
    url: Template,
    headers: Option<BTreeMap<String, Template>>,
    #[serde(rename = "match")]
    matching: Option<Match>,
    #[serde(default)]
    paging: Paging,
    settle: Option<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Match {
    #[serde(rename = "in", default)]
    list: String,
    #[serde(rename = "where")]
    conditions: BTreeMap<String, Template>,
}

/// How to ask for the next page. By default as Stripe does: after the last item's id.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Paging {
    /// Where a page says that there is more.
    more: Option<String>,
    param: String,
    /// Where the parameter's value is: in the page, or else in its last item.
    next: Option<String>,
    after: String,
}

impl Default for Paging {
    fn default() -> Self {
        Self { more: None, param: "starting_after".into(), next: None, after: "/id".into() }
    }
}

pub struct HttpLookup {
    pub endpoint: Endpoint,
    pub settle: Span,
    matching: Option<Match>,
    paging: Paging,
}

impl HttpLookup {
    /// Without headers of its own it has the connector's, if it asks the same origin.
    pub fn new(
        settings: LookupSettings,
        sending: &Endpoint,
        inherited: BTreeMap<String, Template>,
    ) -> Result<Self, String> {
        let LookupSettings { url, headers, matching, paging, settle } = settings;
        paging
            .more
            .iter()
            .chain(&paging.next)
            .chain([&paging.after])
            .try_for_each(|pointer| json::check_pointer(pointer))?;
        if let Some(Match { list, conditions }) = &matching {
            conditions.keys().chain([list]).try_for_each(|pointer| json::check_pointer(pointer))?;
            conditions.values().try_for_each(|value| value.only("where", WORDS_IN_BODY))?;
            if conditions.is_empty() {
                return Err("`where` is empty, so any item would count as this effect".into());
            }
        }
        let same_origin = Endpoint::new(url.clone(), BTreeMap::new(), &WORDS)?.origin() == sending.origin();
        let endpoint = Endpoint::new(url, headers.or(same_origin.then_some(inherited)).unwrap_or_default(), &WORDS)?;
        let endpoint = endpoint.with_oauth(sending.oauth().filter(|_| same_origin).cloned())?;
        Ok(Self { endpoint, settle: settle.unwrap_or(Span::seconds(30)), matching, paging })
    }

    /// Checks that this effect could be looked up.
    pub fn rehearse(&self, errand: Errand<'_>, filling: Filling<'_>) -> Result<(), Unfilled> {
        self.endpoint.fill(Method::GET, filling, &mut errand.keyring())?;
        self.conditions(filling).map(drop)
    }

    fn conditions(&self, filling: Filling<'_>) -> Result<Vec<(&str, String)>, Unfilled> {
        let conditions = self.matching.iter().flat_map(|matching| &matching.conditions);
        conditions
            .map(|(pointer, value)| Ok((pointer.as_str(), value.render(|hole, _| filling.value(hole))?)))
            .collect()
    }

    pub async fn ask(&self, errand: Errand<'_>, filling: Filling<'_>, timeout: Span) -> Result<Lookup, Reason> {
        let unfilled = |why: Unfilled| why.into_reason(Cause::LookupUnavailable);
        let conditions = self.conditions(filling).map_err(unfilled)?;
        let mut next_page: Option<Url> = None;
        for _ in 0..MOST_PAGES {
            let mut keyring = errand.keyring();
            let mut request = self.endpoint.request(Method::GET, filling, &mut keyring).await.map_err(unfilled)?;
            request.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache"));
            let url = next_page.take().unwrap_or_else(|| request.url().clone());
            *request.url_mut() = url.clone();

            let answer = keyring.send(request, timeout.into()).await;
            let answer = answer.map_err(|lost| unavailable(lost.into_detail()))?;
            let matching = match (&self.matching, answer.status) {
                (None, StatusCode::NOT_FOUND) => return Ok(Lookup::Absent),
                // Without the body: it may hold other customers' records.
                (_, status) if !status.is_success() => return Err(unavailable(format!("HTTP {}", status.as_u16()))),
                (None, _) => return Ok(Lookup::Found(answer.json().ok().flatten())),
                (Some(matching), _) => matching,
            };
            let page = answer.raw_json().map_err(unavailable)?.unwrap_or_default().tree();
            let Some(Tree::Array(items)) = page.at(&matching.list) else {
                return Err(unavailable(format!("the answer has no list at {}", quote(&matching.list))));
            };
            let is_ours = |item: &&Tree| {
                conditions.iter().all(|(pointer, value)| item.at(pointer).and_then(Tree::scalar) == Some(value))
            };
            if let Some(item) = items.iter().find(is_ours) {
                return Ok(Lookup::Found(Some(keyring.scrubber.json(item.json()))));
            }
            match self.paging.after_page(&url, &answer, &page, items).map_err(unavailable)? {
                None => return Ok(Lookup::Absent),
                next => next_page = next,
            }
        }
        Err(unavailable(format!("the list goes on past {MOST_PAGES} pages; narrow the lookup's URL")))
    }
}

impl Paging {
    /// The next page's URL, or `None` after the last page.
    fn after_page(&self, url: &Url, answer: &Answer, page: &Tree, items: &[Tree]) -> Result<Option<Url>, String> {
        // Some last pages have a cursor too, so it counts only where the page does not answer `more`.
        let more = self.more.as_deref().filter(|pointer| page.at(pointer).is_some());
        let signs = SIGNS_OF_MORE.into_iter().chain(more.or(self.next.as_deref()));
        let says_more = signs
            .filter_map(|pointer| page.at(pointer))
            .any(|sign| *sign != Tree::Null && !matches!(sign.scalar(), Some("" | "false")));
        let next = match linked_page(answer) {
            Some(link) => url.join(&link).ok(),
            None if says_more => self.with_cursor(url, page, items),
            None => return Ok(None),
        };
        // Our headers, and the secrets in them, must not follow a link to another origin.
        let next = next.filter(|next| next != url && next.origin() == url.origin());
        next.map(Some)
            .ok_or_else(|| "the list has more pages, which cannot be reached; set the lookup's `paging`".into())
    }

    fn with_cursor(&self, url: &Url, page: &Tree, items: &[Tree]) -> Option<Url> {
        let cursor = match &self.next {
            Some(pointer) => page.at(pointer)?,
            None => items.last()?.at(&self.after)?,
        };
        let (mut next, kept) = (url.clone(), url.query_pairs().filter(|(name, _)| *name != self.param));
        next.query_pairs_mut().clear().extend_pairs(kept).append_pair(&self.param, cursor.scalar()?);
        Some(next)
    }
}

/// The target of a `Link` header with `rel="next"`. One that cannot be made out is empty, which leads nowhere.
fn linked_page(answer: &Answer) -> Option<String> {
    let is_next = |parameters: &str| {
        parameters.split(['"', '=', ';', ',', ' ', '\t']).any(|word| word.eq_ignore_ascii_case("next"))
    };
    answer.headers.get_all("link").iter().find_map(|value| {
        let value = String::from_utf8_lossy(value.as_bytes());
        let mut links = value.split('<').map(|link| link.split_once('>').unwrap_or(("", link)));
        links.find_map(|(target, parameters)| is_next(parameters).then(|| target.to_owned()))
    })
}

fn unavailable(detail: String) -> Reason {
    Cause::LookupUnavailable.because(format!("the lookup failed: {detail}"))
}
