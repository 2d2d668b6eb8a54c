//! Bucket policies and Block Public Access.

use aws_config::SdkConfig;
use aws_sdk_s3::Client;
use futures_util::StreamExt;

use super::error::{Called, OrAbsent, RemoteError};
use super::iam::document;
use super::session::CONCURRENCY;
use crate::snapshot::{Account, Bucket};

pub(super) fn client(config: &SdkConfig, region: Option<&str>) -> Client {
    let has_endpoint =
        config.endpoint_url().is_some() || std::env::var_os("AWS_ENDPOINT_URL_S3").is_some();
    let mut builder = aws_sdk_s3::config::Builder::from(config).force_path_style(has_endpoint);
    if let Some(region) = region {
        builder.set_region(Some(aws_config::Region::new(region.to_owned())));
    }
    Client::from_conf(builder.build())
}

/// With `only`, just the bucket of that name, if the account owns it.
pub(super) async fn buckets(
    config: &SdkConfig,
    only: Option<&str>,
    account: &mut Account,
) -> Vec<RemoteError> {
    // With a page size, the answer also gives each bucket's region.
    let listing = client(config, None)
        .list_buckets()
        .max_buckets(1000)
        .set_prefix(only.map(str::to_owned))
        .into_paginator()
        .items();
    let listed = match listing
        .send()
        .try_collect()
        .await
        .called("s3:ListAllMyBuckets")
    {
        Ok(listed) => listed,
        Err(error) => return vec![error],
    };
    let wanted = listed
        .iter()
        .filter_map(|bucket| Some((bucket.name()?, bucket.bucket_region())))
        .filter(|(name, _)| only.is_none_or(|only| only == *name));
    let read = async |(name, region): (&str, Option<&str>)| {
        let s3 = client(config, region);
        let policy = s3
            .get_bucket_policy()
            .bucket(name)
            .send()
            .await
            .called("s3:GetBucketPolicy")
            .or_absent();
        let policy = policy.map(|answer| {
            document(
                answer
                    .as_ref()
                    .and_then(|answer| answer.policy())
                    .unwrap_or(r#"{"Statement": []}"#),
            )
        });
        let block = s3
            .get_public_access_block()
            .bucket(name)
            .send()
            .await
            .called("s3:GetBucketPublicAccessBlock")
            .or_absent();
        let settings =
            block.map(|answer| answer.and_then(|answer| answer.public_access_block_configuration));
        (
            name.to_owned(),
            policy,
            settings.map(|settings| {
                settings.is_some_and(|on| {
                    on.block_public_policy == Some(true) || on.block_public_acls == Some(true)
                })
            }),
        )
    };
    let mut errors = Vec::new();
    for (name, policy, blocks) in futures_util::stream::iter(wanted)
        .map(read)
        .buffered(CONCURRENCY)
        .collect::<Vec<_>>()
        .await
    {
        account.buckets.insert(
            name,
            Bucket {
                policy: policy.map_err(|error| errors.push(error)).ok(),
                blocks_public_access: blocks.map_err(|error| errors.push(error)).ok(),
            },
        );
    }
    errors
}
