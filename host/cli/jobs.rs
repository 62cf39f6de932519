//! jobs

use clap::Args;

use crate::{client::Client, failure::Result, output::Report};

#[derive(Args)]
pub struct Jobs {}

impl Jobs {
    pub async fn run(self, _client: &Client) -> Result<Report> {
        unimplemented!()
    }
}
