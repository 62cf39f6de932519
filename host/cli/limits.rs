//! `stateward limits`: what has been spent under each limit, and how much waits for it.

use clap::Args;
use stateward::LimitView;

use crate::{
    client::{Answer, Client, ListLimit},
    failure::Result,
    output::{Output, Report},
    route::Route,
    text::{count, when},
};

#[derive(Args)]
pub struct Limits {
    /// Show those of the operator's sources and connectors, which all tenants share
    #[arg(long)]
    common: bool,
    #[command(flatten)]
    list: ListLimit,
}

impl Limits {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let route = match self.common {
            true => Route::v1().at("limits"),
            false => client.tenant.at("limits"),
        };
        let Answer { json, view } = client.list(&route, self.list).await?;
        let heads = ["RESOURCE", "LIMIT", "OVER", "SPENT", "WAITING", "NOTE"];
        let mut output = Output::new();
        output
            .table(heads, view.iter().map(row))
            .or_else("No connector or source has limits.");
        Ok(Report { json, output })
    }
}

fn row(limit: &LimitView) -> [String; 6] {
    let words = [
        Some(limit.max.to_string()),
        limit.sum.as_ref().map(|pointer| format!("in {pointer}")),
        Some((limit.per).map_or("in flight".to_owned(), |per| format!("per {per}"))),
        limit.by.as_ref().map(|template| format!("by {template}")),
    ];
    let note = match (limit.restored_at, limit.values) {
        (Some(at), _) => format!("counts as used up since the restore at {}", when(at)),
        (None, Some(values @ 1..)) => format!("the highest of {}", count(values, "value")),
        _ => String::new(),
    };
    [
        limit.resource.clone(),
        Vec::from_iter(words.into_iter().flatten()).join(" "),
        limit.over.to_owned(),
        limit.spent.to_string(),
        limit.waiting.to_string(),
        note,
    ]
}
