//! Moves a reader's work to another thread, so that one large file is inflated and decoded at once.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, sync_channel};

const CHUNK: u64 = 256 << 10;

pub(super) struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            let Ok(chunk) = self.chunks.recv() else {
                return Ok(0);
            };
            self.current = Cursor::new(chunk?);
        }
        self.current.read(buffer)
    }
}

pub(super) fn read_ahead(mut reader: impl Read + Send, consume: impl FnOnce(&mut Pipe)) {
    let (sender, chunks) = sync_channel(4);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            loop {
                let mut chunk = Vec::with_capacity(CHUNK as usize);
                let result = (&mut reader).take(CHUNK).read_to_end(&mut chunk);
                // What came before an error is still good.
                if sender.send(Ok(chunk)).is_err() || !matches!(result, Ok(1..)) {
                    return result.err().map(|error| sender.send(Err(error)));
                }
            }
        });
        consume(&mut Pipe {
            chunks,
            current: Cursor::default(),
        });
    });
}
