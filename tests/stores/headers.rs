//! How much of a remote picture a look at its header fetches.

use jpeg_encoder::{ColorType, Encoder};
use patchfeed::{Dataset, Headers, Images, Info, Pool, Preprocessor, Recipe};

use crate::noise;
use crate::server::{Reply, Server};

/// A JPEG of several hundred kB, with `comments` of 60 kB before its frame.
fn jpeg(comments: usize) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, 100);
    (0..comments).for_each(|_| encoder.add_app_segment(9, &[0; 60_000]).unwrap());
    encoder.encode(&noise(600 * 400 * 3), 600, 400, ColorType::Rgb).unwrap();
    file
}

fn info(url: &str) -> Info {
    let pool = Pool::builder().build(Headers::new(Images::new(Recipe::jtp3()))).unwrap();
    pool.load([Dataset::open([url]).unwrap().sample(0)]).remove(0).unwrap()
}

#[test]
fn the_start_of_a_jpeg_is_enough_unless_its_header_is_longer() {
    for (comments, is_enough) in [(1, true), (2, false)] {
        let file = jpeg(comments);
        let whole = Preprocessor::new(Recipe::jtp3()).process(&file).unwrap().info().clone();
        let mut header = tar::Header::new_gnu();
        header.set_size(file.len() as u64);
        let mut archive = tar::Builder::new(Vec::new());
        archive.append_data(&mut header, "0.jpg", &file[..]).unwrap();
        let archive = archive.into_inner().unwrap();
        let server = Server::start(move |request| {
            let mut reply =
                Reply::range(request, if request.path == "/0.jpg" { &file } else { &archive });
            if is_enough && request.path == "/0.jpg" {
                reply.body.truncate(100_000);
            }
            reply
        });
        assert_eq!(info(&format!("{}/0.jpg", server.url)), whole);
        assert_eq!(info(&format!("{}/0.tar", server.url)), whole);
        let last = server.requests().pop().unwrap();
        assert_eq!(last.header("range") == Some("bytes=512-98815"), is_enough, "{last:?}");
    }
}
