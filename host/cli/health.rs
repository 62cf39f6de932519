//! health

use clap::Args;

use crate::{client::Client, failure::Result, output::Report};

#[derive(Args)]
pub struct Health {}

impl Health {
    pub async fn run(self, _client: &Client) -> Result<Report> {
        unimplemented!()
    }
}
