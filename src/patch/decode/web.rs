//! A browser's pictures as [`Pixels`], on the page or on a worker.

use wasm_bindgen::{JsCast, JsValue};
use web_sys::{
    HtmlCanvasElement, HtmlImageElement, HtmlVideoElement, ImageBitmap, ImageData, OffscreenCanvas,
    OffscreenCanvasRenderingContext2d as Context, VideoFrame,
};

use super::pixels::Pixels;
use crate::{Fault, Stage};

impl From<&ImageData> for Pixels<'static> {
    fn from(image: &ImageData) -> Self {
        Self::new(image.data().0, image.width(), image.height(), 4)
    }
}

macro_rules! drawn {
    ($($source:ty: $width:ident, $height:ident, $draw:ident;)*) => {$(
        /// Reads what it shows now, through a canvas.
        impl TryFrom<&$source> for Pixels<'static> {
            type Error = Fault;

            fn try_from(source: &$source) -> Result<Self, Fault> {
                read((source.$width(), source.$height()), |context| context.$draw(source, 0.0, 0.0))
            }
        }
    )*};
}

drawn! {
    ImageBitmap: width, height, draw_image_with_image_bitmap;
    VideoFrame: display_width, display_height, draw_image_with_video_frame;
    OffscreenCanvas: width, height, draw_image_with_offscreen_canvas;
    HtmlCanvasElement: width, height, draw_image_with_html_canvas_element;
    HtmlImageElement: natural_width, natural_height, draw_image_with_html_image_element;
    HtmlVideoElement: video_width, video_height, draw_image_with_html_video_element;
}

fn read(
    (width, height): (u32, u32),
    draw: impl FnOnce(&Context) -> Result<(), JsValue>,
) -> Result<Pixels<'static>, Fault> {
    if width == 0 || height == 0 {
        return Err(Fault::new(
            Stage::Read,
            "the picture has no pixels: it is not loaded yet, or is closed",
        ));
    }
    let image = OffscreenCanvas::new(width, height).and_then(|canvas| {
        let context: Context = canvas.get_context("2d")?.ok_or("no 2D context")?.unchecked_into();
        draw(&context)?;
        // The type of these numbers depends on web-sys's `web_sys_unstable_apis`.
        context.get_image_data(0 as _, 0 as _, width as _, height as _)
    });
    let why = |error: JsValue| {
        error
            .dyn_ref::<js_sys::Error>()
            .map_or_else(|| format!("{error:?}"), |error| error.message().into())
    };
    image.map(|image| Pixels::from(&image)).map_err(|error| Fault::new(Stage::Read, why(error)))
}
