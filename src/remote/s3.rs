//! A trail's bucket as sources: lists only the folders in scope, and streams each object when it is read.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use aws_sdk_s3::Client;
use aws_sdk_s3::primitives::ByteStream;
use futures_util::StreamExt;
use tokio::runtime::Runtime;

use super::buckets::client;
use super::error::{Called, Remote};
use super::session::{Aws, CONCURRENCY, PATIENCE};
use crate::model::{Skipped, is_account_id};
use crate::trail::{Inputs, Progress, Scope, Source};

const MAX_RESUMES: u32 = 2;

#[derive(Debug, PartialEq, Eq)]
enum Folder {
    OutOfScope,
    /// Digests, Insights, or another service's logs.
    Foreign,
    /// Some of what is below may be out of scope.
    Mixed,
    Whole,
}

/// Judges a folder by the layout `AWSLogs/[o-ID/]ACCOUNT/CloudTrail/REGION/YYYY/MM/DD/`.
fn judge(prefix: &str, scope: &Scope) -> Folder {
    let parts: Vec<_> = prefix
        .split_terminator('/')
        .skip_while(|part| *part != "AWSLogs")
        .skip(1)
        .skip_while(|part| part.starts_with("o-"))
        .collect();
    match parts[..] {
        [account, ..] if !is_account_id(account) => Folder::Whole,
        [account, ..] if !scope.has_account(account) => Folder::OutOfScope,
        [_, service, ..] if !matches!(service, "CloudTrail" | "CloudTrail-NetworkActivity") => {
            Folder::Foreign
        }
        [_, _, region, ..] if !scope.has_region(region) => Folder::OutOfScope,
        [_, _, _, ref date @ ..]
            if !date.is_empty() && !scope.has_date(&date[..date.len().min(3)].join("/")) =>
        {
            Folder::OutOfScope
        }
        [_, _, _, ref date @ ..]
            if date.len() >= 3 || scope.from.is_none() && scope.to.is_none() =>
        {
            Folder::Whole
        }
        _ => Folder::Mixed,
    }
}

/// Keys with their entity tags, and subfolders.
type Listing = (Vec<(String, String)>, Vec<String>);

async fn list(s3: &Client, bucket: &str, prefix: &str, is_whole: bool) -> Remote<Listing> {
    let mut pages = s3
        .list_objects_v2()
        .bucket(bucket)
        .prefix(prefix)
        .set_delimiter((!is_whole).then(|| "/".into()))
        .into_paginator()
        .send();
    let (mut objects, mut folders) = Listing::default();
    while let Some(page) = pages.try_next().await.called("s3:ListBucket")? {
        let files = page
            .contents
            .into_iter()
            .flatten()
            .filter_map(|object| Some((object.key?, object.e_tag.unwrap_or_default())));
        objects.extend(files.filter(|(key, _)| !key.ends_with('/')));
        folders.extend(
            page.common_prefixes
                .into_iter()
                .flatten()
                .filter_map(|folder| folder.prefix),
        );
    }
    Ok((objects, folders))
}

impl Aws {
    /// Takes `bucket/prefix`. An error means that not even the first listing worked.
    pub fn add_bucket(
        &self,
        place: &str,
        scope: &Scope,
        progress: &Progress,
        inputs: &mut Inputs,
    ) -> Remote<()> {
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        let (s3, mut objects) = self.runtime.block_on(async {
            let s3 = self.client_for(bucket, prefix).await?;
            let (mut objects, mut folders) = list(&s3, bucket, prefix, false).await?;
            // `logs` means the folder `logs/` where there is one, and not `logs-old/` too.
            if folders.contains(&format!("{prefix}/"))
                || objects.iter().any(|(key, _)| key == prefix)
            {
                objects.retain(|(key, _)| key == prefix);
                folders.retain(|folder| *folder == format!("{prefix}/"));
            }
            let mut has_foreign = false;
            while !folders.is_empty() {
                let judged: Vec<_> = folders
                    .drain(..)
                    .map(|folder| (judge(&folder, scope), folder))
                    .collect();
                has_foreign |= judged.iter().any(|(kind, _)| *kind == Folder::Foreign);
                let wanted = judged
                    .iter()
                    .filter(|(kind, _)| matches!(kind, Folder::Mixed | Folder::Whole));
                let listings = futures_util::stream::iter(wanted).map(async |(kind, folder)| {
                    (
                        folder,
                        list(&s3, bucket, folder, *kind == Folder::Whole).await,
                    )
                });
                let mut listings = std::pin::pin!(listings.buffered(2 * CONCURRENCY));
                while let Some((folder, listing)) = listings.next().await {
                    let (found, below) = listing
                        .map_err(|error| {
                            inputs
                                .skipped
                                .push(Skipped::new(&format!("s3://{bucket}/{folder}"), error))
                        })
                        .unwrap_or_default();
                    objects.extend(found);
                    folders.extend(below.into_iter().filter(|below| below.len() > folder.len()));
                    progress.announce(format!("Listing s3://{bucket}: {} objects", objects.len()));
                }
            }
            inputs.notes.extend(has_foreign.then(|| {
                format!("Not read from s3://{place}: digests, Insights and other services' logs.")
            }));
            Remote::Ok((s3, objects))
        })?;
        inputs.notes.extend(scope.note(&format!("s3://{place}")));
        if objects.is_empty() {
            inputs.skipped.push(Skipped::new(
                &format!("s3://{place}"),
                "it has no objects for these days, accounts and regions; check the prefix and --since",
            ));
        }
        objects.sort_unstable();
        for (key, tag) in objects {
            let object = Arc::new(Object {
                runtime: Arc::clone(&self.runtime),
                s3: s3.clone(),
                bucket: bucket.to_owned(),
                key,
            });
            let name = format!("s3://{bucket}/{}", object.key);
            inputs.sources.push(Source::remote(
                name,
                tag,
                Arc::new(move || Ok(Box::new(Download::start(Arc::clone(&object))?))),
            ));
        }
        Ok(())
    }

    /// S3 refuses a request signed for another region, and names the right one.
    async fn client_for(&self, bucket: &str, prefix: &str) -> Remote<Client> {
        let s3 = client(&self.main, None);
        let result = s3
            .list_objects_v2()
            .bucket(bucket)
            .prefix(prefix)
            .delimiter("/")
            .max_keys(1)
            .send()
            .await;
        match result
            .as_ref()
            .err()
            .and_then(|error| error.raw_response()?.headers().get("x-amz-bucket-region"))
        {
            Some(region) => Ok(client(&self.main, Some(region))),
            None => result.called("s3:ListBucket").map(|_| s3),
        }
    }
}

struct Object {
    runtime: Arc<Runtime>,
    s3: Client,
    bucket: String,
    key: String,
}

impl Object {
    fn get(&self, from: u64) -> io::Result<ByteStream> {
        let request = self
            .s3
            .get_object()
            .bucket(&self.bucket)
            .key(&self.key)
            .set_range((from > 0).then(|| format!("bytes={from}-")));
        self.runtime
            .block_on(request.send())
            .called("s3:GetObject")
            .map(|answer| answer.body)
            .map_err(|error| match error.code.as_str() {
                "InvalidObjectState" => io::Error::other("it is archived; restore it first"),
                _ => io::Error::other(error),
            })
    }
}

struct Download {
    body: ByteStream,
    object: Arc<Object>,
    chunk: Cursor<Vec<u8>>,
    received: u64,
    resumes: u32,
}

impl Download {
    fn start(object: Arc<Object>) -> io::Result<Self> {
        Ok(Self {
            body: object.get(0)?,
            object,
            chunk: Cursor::default(),
            received: 0,
            resumes: 0,
        })
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            match self
                .object
                .runtime
                .block_on(async { tokio::time::timeout(PATIENCE, self.body.try_next()).await })
            {
                Ok(Ok(None)) => return Ok(0),
                Ok(Ok(Some(bytes))) => {
                    (self.received, self.chunk) = (
                        self.received + bytes.len() as u64,
                        Cursor::new(bytes.into()),
                    )
                }
                _ if self.resumes < MAX_RESUMES => {
                    (self.resumes, self.body) = (self.resumes + 1, self.object.get(self.received)?)
                }
                _ => {
                    return Err(io::Error::other(
                        "the download kept breaking off; try again",
                    ));
                }
            }
        }
        self.chunk.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Time;

    #[test]
    fn folders_are_judged_by_the_trails_layout() {
        let scope = Scope {
            accounts: vec!["111122223333".into()],
            from: Time::parse("2026-03-09"),
            ..Scope::default()
        };
        for (prefix, expected) in [
            ("trail/", Folder::Mixed),
            ("trail/AWSLogs/o-abc/444455556666/", Folder::OutOfScope),
            ("AWSLogs/111122223333/CloudTrail-Digest/", Folder::Foreign),
            (
                "AWSLogs/111122223333/CloudTrail/eu-west-1/2025/",
                Folder::OutOfScope,
            ),
            (
                "AWSLogs/111122223333/CloudTrail/eu-west-1/2026/03/",
                Folder::Mixed,
            ),
            (
                "AWSLogs/111122223333/CloudTrail/eu-west-1/2026/03/08/",
                Folder::OutOfScope,
            ),
            (
                "AWSLogs/o-abc/111122223333/CloudTrail/eu-west-1/2026/03/09/",
                Folder::Whole,
            ),
        ] {
            assert_eq!(judge(prefix, &scope), expected, "{prefix}");
        }
    }
}
