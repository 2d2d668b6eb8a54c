//! Moves a reader's work to another thread, so that one large file is inflated and decoded at
//! once. `decoder` uses it when a core is free.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

const CHUNK_BYTES: u64 = 256 << 10;
const MAX_CHUNKS_AHEAD: usize = 4;

/// Gives what the other thread has read.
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

pub(super) fn read_ahead(reader: impl Read + Send, consume: impl FnOnce(&mut Pipe)) {
    let (sender, chunks) = sync_channel(MAX_CHUNKS_AHEAD);
    std::thread::scope(|scope| {
        scope.spawn(move || send_chunks(reader, sender));
        consume(&mut Pipe {
            chunks,
            current: Cursor::default(),
        });
    });
}

/// Ends when the reader ends or fails, or when the pipe is dropped.
fn send_chunks(mut reader: impl Read, sender: SyncSender<io::Result<Vec<u8>>>) {
    loop {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
        let result = reader.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk);
        // What came before an error is still good.
        if sender.send(Ok(chunk)).is_err() {
            return;
        }
        match result {
            Ok(0) => return,
            Ok(_) => {}
            Err(error) => {
                _ = sender.send(Err(error));
                return;
            }
        }
    }
}
