//! One S3 object as a blocking reader that resumes when the connection breaks. `s3` finds the
//! objects.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use aws_sdk_s3::Client;
use aws_sdk_s3::primitives::ByteStream;
use tokio::runtime::Runtime;
use tokio::time::timeout;

use super::error::Called;
use super::session::ATTEMPT_TIMEOUT;
use crate::trail::Source;

const MAX_RESUMES: u32 = 2;

pub(super) struct Object {
    pub runtime: Arc<Runtime>,
    pub s3: Client,
    pub bucket: String,
    pub key: String,
}

impl Object {
    /// Nothing is downloaded until the source is opened.
    pub fn into_source(self, entity_tag: String) -> Source {
        let name = format!("s3://{}/{}", self.bucket, self.key);
        let object = Arc::new(self);
        Source::remote(
            name,
            entity_tag,
            Arc::new(move || Ok(Box::new(Download::start(Arc::clone(&object))?))),
        )
    }

    fn body_from(&self, offset: u64) -> io::Result<ByteStream> {
        let mut request = self.s3.get_object().bucket(&self.bucket).key(&self.key);
        if offset > 0 {
            request = request.range(format!("bytes={offset}-"));
        }
        match self.runtime.block_on(request.send()).called("s3:GetObject") {
            Ok(answer) => Ok(answer.body),
            Err(error) if error.code == "InvalidObjectState" => {
                Err(io::Error::other("it is archived; restore it first"))
            }
            Err(error) => Err(io::Error::other(error)),
        }
    }
}

struct Download {
    body: ByteStream,
    object: Arc<Object>,
    /// The bytes that came last, and how far they have been read.
    chunk: Cursor<Vec<u8>>,
    received: u64,
    resumes: u32,
}

impl Download {
    fn start(object: Arc<Object>) -> io::Result<Self> {
        Ok(Self {
            body: object.body_from(0)?,
            object,
            chunk: Cursor::default(),
            received: 0,
            resumes: 0,
        })
    }

    fn resume(&mut self) -> io::Result<()> {
        if self.resumes >= MAX_RESUMES {
            return Err(io::Error::other(
                "the download kept breaking off; try again",
            ));
        }
        self.body = self.object.body_from(self.received)?;
        self.resumes += 1;
        Ok(())
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            // A timer can only be made inside the runtime, hence the async block.
            let next = async { timeout(ATTEMPT_TIMEOUT, self.body.try_next()).await };
            let next = self.object.runtime.block_on(next);
            match next {
                Ok(Ok(None)) => return Ok(0),
                Ok(Ok(Some(bytes))) => {
                    self.received += bytes.len() as u64;
                    self.chunk = Cursor::new(bytes.into());
                }
                // The connection broke or went silent.
                Ok(Err(_)) | Err(_) => self.resume()?,
            }
        }
        self.chunk.read(buffer)
    }
}
