//! The `stateward` command.

#[path = "cli/serve.rs"]
mod serve;

#[derive(clap::Parser)]
enum Command {
    Serve(serve::Serve),
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Command::Serve(args) = clap::Parser::parse();
    serve::run(args).await
}
