//! A mail server on loopback that keeps what it is given, and a phone that follows a mail's link.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
};

use anyhow::{Context, Result};
use mail_parser::MessageParser;
use reqwest::{Client, RequestBuilder, StatusCode};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::watch,
    time::timeout,
};

use crate::{
    screen::{prompt, say},
    stage::PATIENCE,
};

#[derive(Clone)]
pub struct Mail {
    pub to: String,
    pub subject: String,
    pub text: String,
}

pub struct MailServer {
    pub address: SocketAddr,
    mails: watch::Receiver<Vec<Mail>>,
}

impl MailServer {
    pub async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let (keep, mails) = watch::channel(Vec::new());
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(converse(socket, keep.clone()));
            }
        });
        Ok(Self { address, mails })
    }

    /// Waits for the mail to `person` whose subject names `order`.
    pub async fn mail(&self, person: &str, order: &str) -> Result<Mail> {
        let is_it = |mail: &&Mail| mail.to.starts_with(person) && mail.subject.contains(order);
        let mut mails = self.mails.clone();
        let arrival = mails.wait_for(|mails| mails.iter().any(|mail| is_it(&mail)));
        let mails = timeout(PATIENCE, arrival).await.ok().transpose()?;
        let mail = mails.and_then(|mails| mails.iter().find(is_it).cloned());
        mail.with_context(|| format!("{person} got no mail about order {order}"))
    }
}

async fn converse(mut socket: TcpStream, mails: watch::Sender<Vec<Mail>>) -> io::Result<()> {
    let (input, mut output) = socket.split();
    let mut lines = BufReader::new(input).lines();
    output.write_all(b"220 demo\r\n").await?;
    while let Some(command) = lines.next_line().await? {
        if command == "DATA" {
            output.write_all(b"354 go on\r\n").await?;
            let mut message = String::new();
            while let Some(line) = lines.next_line().await?.filter(|line| line != ".") {
                message += line.strip_prefix('.').unwrap_or(&line);
                message += "\r\n";
            }
            mails.send_modify(|mails| mails.extend(Mail::parse(&message)));
        }
        output.write_all(b"250 OK\r\n").await?;
    }
    Ok(())
}

impl Mail {
    fn parse(message: &str) -> Option<Self> {
        let message = MessageParser::new().parse(message)?;
        Some(Self {
            to: message.to()?.first()?.address()?.to_owned(),
            subject: message.subject()?.to_owned(),
            text: message.body_text(0)?.replace("\r\n", "\n"),
        })
    }

    pub fn show(&self) {
        let Self { to, subject, text } = self;
        let whole = format!("To: {to}\nSubject: {subject}\n\n{text}");
        whole.lines().for_each(|line| say(&format!("  | {line}")));
    }

    pub fn link(&self) -> Result<&str> {
        let mut words = self.text.split_whitespace();
        let link = words.find(|word| word.contains("/link/"));
        link.context("the mail has no link")
    }

    /// Opens the link, as a phone would.
    pub async fn open(&self) -> Result<OpenPage> {
        let link = self.link()?.to_owned();
        prompt(&format!("# {} opens the link", self.to));
        let (_, html) = load(browser()?.get(&link)).await?;
        let intent = between(&html, r#"name="intent" value=""#, "\"");
        Ok(OpenPage {
            intent: intent.context("the page has no form")?.to_owned(),
            reader: self.to.clone(),
            link,
        })
    }
}

pub struct OpenPage {
    reader: String,
    link: String,
    intent: String,
}

impl OpenPage {
    pub async fn approve(&self) -> Result<StatusCode> {
        prompt(&format!("# {} taps Approve", self.reader));
        let form = format!("action=approve&intent={}", self.intent);
        let (status, _) = load(browser()?.post(&self.link).body(form)).await?;
        Ok(status)
    }
}

fn browser() -> Result<Client> {
    #[allow(deprecated, reason = "ring builds with a C compiler alone")]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    let builder = Client::builder().no_proxy().tls_certs_only([]);
    Ok(builder.timeout(PATIENCE).build()?)
}

/// Prints the page's status and heading, and the notice under that.
async fn load(request: RequestBuilder) -> Result<(StatusCode, String)> {
    let response = request.send().await?;
    let status = response.status();
    let html = response.text().await?;
    let heading = between(&html, "<h1>", "</h1>").context("the page has no heading")?;
    let notice = between(&html, "<div><strong>", "</strong>").map(|text| format!(". {text}"));
    let words = heading
        .split('<')
        .filter_map(|part| part.rsplit('>').next());
    let heading = String::from_iter(words);
    say(&format!(
        "{status}: {heading}{}",
        notice.unwrap_or_default()
    ));
    Ok((status, html))
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}
