//! HTTP servers, well and badly behaved.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use patchfeed::{Kind, Location};

use crate::server::{Reply, Request, Server};
use crate::user::User;
use crate::{NO_LIMIT, assert_fault, noise};

fn serving(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Server, Location) {
    let server = Server::start(answer);
    let location = format!("{}/file", server.url).into();
    (server, location)
}

/// `answer` is also told how many requests came before.
fn in_turn(
    answer: impl Fn(&Request, usize) -> Reply + Send + Sync + 'static,
) -> (Server, Location) {
    let turn = AtomicUsize::new(0);
    serving(move |request| answer(request, turn.fetch_add(1, Ordering::SeqCst)))
}

fn headers(server: &Server, name: &str) -> Vec<String> {
    server.requests().iter().map(|request| request.header(name).unwrap_or("-").into()).collect()
}

#[test]
fn a_range_costs_one_request_for_only_its_bytes() {
    let (server, location) = serving(|request| Reply::range(request, &noise(1000)));
    let file = location.open().unwrap();
    assert_eq!(file.size(), 1000);
    assert_eq!(file.read(900..1000, NO_LIMIT).unwrap(), noise(1000)[900..]);
    assert_eq!(location.read(NO_LIMIT).unwrap(), noise(1000));
    assert_eq!(headers(&server, "range"), ["bytes=0-0", "bytes=900-999", "-"]);
}

#[test]
fn an_empty_file_opens() {
    assert_eq!(serving(|request| Reply::range(request, b"")).1.open().unwrap().size(), 0);
}

#[test]
fn a_server_that_ignores_ranges_sends_the_file_once() {
    for left_out in ["", "content-length"] {
        let (server, location) = serving(move |_| Reply::new(200, noise(5000)).without(left_out));
        let file = &location.open().unwrap();
        std::thread::scope(|scope| {
            for start in [4000, 0, 2500] {
                let read = move || file.read(start as u64..start as u64 + 1000, NO_LIMIT).unwrap();
                scope.spawn(move || assert_eq!(read(), noise(5000)[start..][..1000]));
            }
        });
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_server_may_stop_honouring_ranges() {
    let (server, location) = in_turn(|request, turn| match turn {
        0 => Reply::range(request, &noise(100)),
        _ => Reply::new(200, noise(100)),
    });
    let file = location.open().unwrap();
    assert_eq!(file.read(10..20, NO_LIMIT).unwrap(), noise(100)[10..20]);
    assert_eq!(file.read(0..5, NO_LIMIT).unwrap(), noise(100)[..5]);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_file_that_changes_is_an_error() {
    let changes: [fn(&Request, usize) -> Reply; 5] = [
        |request, turn| Reply::range(request, &noise(100)).with("etag", turn),
        |request, turn| Reply::range(request, &noise(100)).with("last-modified", turn),
        |request, turn| Reply::range(request, &noise(100 + turn)),
        |request, turn| Reply::range(request, &noise(100 - 90 * turn)),
        |request, turn| match turn {
            0 => Reply::range(request, &noise(100)),
            _ => Reply::new(200, noise(99)).without("content-length"),
        },
    ];
    for change in changes {
        let file = in_turn(change).1.open().unwrap();
        assert_fault(file.read(50..60, NO_LIMIT), Kind::Changed, "has changed");
    }
}

#[test]
fn mirrors_that_agree_on_the_tag_serve_one_version() {
    let (_, location) = in_turn(|request, turn| {
        let tag = ["\"a\"", "W/\"a\""][turn];
        Reply::range(request, b"bytes").with("etag", tag).with("last-modified", turn)
    });
    assert_eq!(location.open().unwrap().read(1..4, NO_LIMIT).unwrap(), b"yte");
}

#[test]
fn other_bytes_than_the_range_are_never_returned() {
    let sent = |range: &'static str, body: &'static str| {
        let (_, location) = in_turn(move |request, turn| match turn {
            0 => Reply::range(request, &noise(100)),
            _ => Reply::new(206, body).without("content-length").with("content-range", range),
        });
        location.open().unwrap().read(10..14, NO_LIMIT)
    };
    assert_fault(sent("bytes 0-3/100", "four"), Kind::Unsupported, "when asked for bytes=10-13");
    assert_fault(sent("bytes 10-13/100", "two"), Kind::Unavailable, "broke off");
    assert_fault(sent("bytes 10-13/100", "seven"), Kind::Unsupported, "more than the range");
}

#[test]
fn a_status_has_a_kind() {
    for (status, kind) in [
        (404, Kind::NotFound),
        (403, Kind::Denied),
        (400, Kind::Other),
        (408, Kind::TimedOut),
        (429, Kind::Unavailable),
        (503, Kind::Unavailable),
    ] {
        let (_, location) = serving(move |_| Reply::new(status, "a page about it"));
        assert_fault(location.read(NO_LIMIT), kind, &status.to_string());
        assert_fault(location.open(), kind, &status.to_string());
    }
}

#[test]
fn retry_after_is_seconds_or_a_date_by_the_servers_clock() {
    for (after, seconds) in
        [("7", Some(7)), ("Sun, 06 Nov 1994 08:50:00 GMT", Some(23)), ("-", None)]
    {
        let (_, location) = serving(move |_| {
            Reply::new(429, "")
                .with("date", "Sun, 06 Nov 1994 08:49:37 GMT")
                .with("retry-after", after)
        });
        assert_eq!(
            location.read(NO_LIMIT).unwrap_err().retry_after,
            seconds.map(Duration::from_secs)
        );
    }
}

#[test]
fn a_rate_limit_names_the_wait_for_the_quota_that_is_used_up() {
    for (status, limit, seconds) in [
        (429, r#""resolvers";r=0;t=287"#, Some(287)),
        (429, r#""api"; r=9; t=300, "resolvers"; r=0; t=12"#, Some(12)),
        (429, r#""resolvers";r=0;t=soon"#, None),
        (503, r#""resolvers";r=0;t=287"#, None),
    ] {
        let (_, location) = serving(move |_| Reply::new(status, "").with("ratelimit", limit));
        let wait = location.read(NO_LIMIT).unwrap_err().retry_after;
        assert_eq!(wait, seconds.map(Duration::from_secs), "{limit}");
    }
}

#[test]
fn a_body_is_whole_within_its_limit_or_an_error() {
    let read = |reply: fn() -> Reply| serving(move |_| reply()).1.read(10);
    assert_fault(
        read(|| Reply::new(200, "half").with("content-length", 8)),
        Kind::Unavailable,
        "broke off",
    );
    assert_fault(
        read(|| Reply::new(200, "").with("content-length", 1_u64 << 60)),
        Kind::TooLarge,
        "over",
    );
    assert_fault(
        read(|| Reply::new(200, noise(11)).without("content-length")),
        Kind::TooLarge,
        "over",
    );
    assert_fault(
        read(|| Reply::new(200, "").with("content-encoding", "br")),
        Kind::Unsupported,
        "br",
    );
    assert_eq!(read(|| Reply::new(200, "a").with("content-encoding", "utf-8")).unwrap(), b"a");
    assert_fault(read(|| Reply::new(206, "part")), Kind::Unsupported, "only a part");
}

#[test]
fn a_login_follows_redirects_only_within_its_origin() {
    let other = Server::start(|request| Reply::range(request, b"bytes"));
    let elsewhere = format!("{}/a b?sig=[1]", other.url);
    let own = Server::start(move |request| match request.path.as_str() {
        "/x/y/%C3%A9%201" => Reply::new(307, "").with("location", "../z?q=[2]"),
        "/x/z?q=[2]" => Reply::new(302, "").with("location", &elsewhere),
        _ => Reply::new(404, ""),
    });
    let url = format!("{}/x/y/é 1", own.url.replace("//", "//me:p%40ss@"));
    assert_eq!(Location::new(url).read(NO_LIMIT).unwrap(), b"bytes");
    assert_eq!(headers(&own, "authorization"), ["Basic bWU6cEBzcw=="; 2]);
    assert_eq!(headers(&other, "authorization"), ["-"]);
}

#[test]
fn a_redirect_leads_only_to_http_and_not_for_ever() {
    let to = |to: &'static str| serving(move |_| Reply::new(302, "").with("location", to)).1;
    assert_fault(to("/file").read(NO_LIMIT), Kind::Other, "more than 20 redirects");
    for url in ["file:///no/such/file", "s3://bucket/key"] {
        assert_fault(to(url).read(NO_LIMIT), Kind::Unsupported, "not an HTTP");
    }
}

#[test]
fn ranges_go_straight_to_where_a_redirect_led_until_that_expires() {
    let (cdn, target) = in_turn(|request, turn| match turn {
        3 => Reply::new(403, "expired"),
        _ => Reply::range(request, b"bytes"),
    });
    let (hub, location) = serving(move |_| Reply::new(302, "").with("location", &target));
    let file = location.open().unwrap();
    for _ in 0..4 {
        assert_eq!(file.read(1..4, NO_LIMIT).unwrap(), b"yte");
    }
    assert_eq!([hub.requests().len(), cdn.requests().len()], [2, 6]);
}

#[test]
fn a_message_does_not_quote_a_secret() {
    for url in ["http://me:secret@127.0.0.1 /", "http://me:secret@/?token=secret"] {
        let fault = User::new().read(url).unwrap_err();
        assert!(fault.message.contains("URL") && !fault.message.contains("secret"), "{fault}");
    }
}

#[test]
fn each_scheme_has_its_own_proxy_and_loopback_has_none() {
    let [plain, secure] = [(); 2].map(|()| Server::start(|_| Reply::new(502, "")));
    let user = User::new().with("http_proxy", &plain.url).with("HTTPS_PROXY", &secure.url);
    let (_, direct) = serving(|_| Reply::new(200, "direct"));
    assert_eq!(user.read(direct).unwrap(), b"direct");
    for (scheme, proxy) in [("http", &plain), ("https", &secure)] {
        assert_fault(user.read(format!("{scheme}://pictures.invalid/a")), Kind::Unavailable, "502");
        let asked = proxy.requests();
        assert!(asked.len() == 1 && asked[0].path.contains("pictures.invalid"), "{asked:?}");
    }
}
