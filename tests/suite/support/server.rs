//! A scripted stand-in for AWS on loopback. It follows the API reference, and can misbehave on demand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

use super::trail::ACCOUNT;

#[derive(Clone, Debug)]
pub struct Call {
    /// Such as `cloudtrail:LookupEvents`; for other protocols, the method.
    pub name: String,
    pub region: String,
    /// Percent-decoded.
    pub target: String,
    pub body: String,
    pub headers: String,
    pub at: Instant,
    /// How many calls of this name came before it in this region.
    pub earlier: usize,
}

pub enum Reply {
    Whole(u16, Vec<u8>),
    /// Promises this body and sends half.
    Half(Vec<u8>),
    HangUp,
}

impl Call {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn answer(&self, inner: &str) -> Reply {
        let operation = self.name.split(':').nth(1).unwrap();
        Reply::Whole(
            200,
            format!("<{operation}Response><{operation}Result>{inner}</{operation}Result></{operation}Response>").into(),
        )
    }

    pub fn refuse(&self, status: u16, code: &str, message: &str) -> Reply {
        let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
        Reply::Whole(
            status,
            match self.name.split(':').next() {
                Some("s3") => error.into(),
                Some("iam" | "sts") => format!("<ErrorResponse>{error}</ErrorResponse>").into(),
                _ => json!({"__type": code, "message": message})
                    .to_string()
                    .into(),
            },
        )
    }

    /// Says who the caller is, and refuses all else.
    pub fn by_default(&self) -> Reply {
        match self.name.as_str() {
            "sts:GetCallerIdentity" => self.answer(&format!(
                "<Account>{ACCOUNT}</Account><Arn>arn:aws:iam::{ACCOUNT}:user/me</Arn>"
            )),
            name => self.refuse(
                403,
                "AccessDenied",
                &format!("User: me is not authorized to perform: {name}"),
            ),
        }
    }
}

impl From<Value> for Reply {
    fn from(body: Value) -> Self {
        Self::Whole(200, body.to_string().into())
    }
}

pub struct Server {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Server {
    pub fn start(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            calls: Arc::default(),
        };
        let (calls, script) = (Arc::clone(&server.calls), Arc::new(script));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (calls, script) = (Arc::clone(&calls), Arc::clone(&script));
                std::thread::spawn(move || serve(stream, &calls, &*script));
            }
        });
        server
    }

    pub fn calls(&self, prefix: &str) -> Vec<Call> {
        self.calls
            .lock()
            .unwrap()
            .iter()
            .filter(|call| call.name.starts_with(prefix))
            .cloned()
            .collect()
    }
}

fn serve(
    mut stream: TcpStream,
    calls: &Mutex<Vec<Call>>,
    script: &dyn Fn(&Call) -> Reply,
) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let header = |name: &str| {
        head.iter().find_map(|line| {
            line.split_once(": ")
                .filter(|(own, _)| own.eq_ignore_ascii_case(name))
                .map(|parts| parts.1)
        })
    };
    let mut body = String::new();
    reader
        .take(header("content-length").map_or(0, |length| length.parse().unwrap()))
        .read_to_string(&mut body)
        .ok()?;
    let [method, target, _] = head.first()?.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let scope: Vec<_> = header("authorization")
        .unwrap_or_default()
        .split('/')
        .collect();
    let by_query = || body.strip_prefix("Action=")?.split('&').next();
    let by_path = if target.contains("list-type") {
        "ListBucket"
    } else if target.starts_with("/?") {
        "ListAllMyBuckets"
    } else {
        "GetObject"
    };
    let operation = header("x-amz-target")
        .and_then(|target| target.rsplit('.').next())
        .or_else(by_query)
        .unwrap_or(by_path);
    let (name, region) = (
        scope
            .get(3)
            .map_or(method.into(), |service| format!("{service}:{operation}")),
        scope.get(2).unwrap_or(&"").to_string(),
    );
    let mut calls = calls.lock().unwrap();
    let earlier = calls
        .iter()
        .filter(|call| call.name == name && call.region == region)
        .count();
    let target = percent_encoding::percent_decode_str(target)
        .decode_utf8_lossy()
        .into_owned();
    let call = Call {
        name,
        region,
        target,
        body,
        headers: head.join("\n"),
        at: Instant::now(),
        earlier,
    };
    calls.push(call.clone());
    drop(calls);

    let (status, body, share) = match script(&call) {
        Reply::Whole(status, body) => (status, body, 1),
        Reply::Half(body) => (200, body, 2),
        Reply::HangUp => return None,
    };
    write!(
        stream,
        "HTTP/1.1 {status} Scripted\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    )
    .ok()?;
    stream.write_all(&body[..body.len() / share]).ok()
}
