//! Chooses a clip's frames among a video's. Each rule keeps its library's order of floating-point steps.

use serde::{Deserialize, Serialize};

use crate::{Clip, Fault, FrameRule, Recipe, Stage};

/// The most frames that a video may have: 155 hours at 30 a second.
const MAX_VIDEO_FRAMES: u32 = 1 << 24;

/// What is known of a video before any of it is decoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct Video {
    /// How many frames it has.
    pub frames: u32,
    /// Its frames in a second.
    pub fps: Option<f64>,
    /// Its length in seconds.
    pub duration: Option<f64>,
}

impl Video {
    /// One of which only the number of frames is known.
    pub fn of(frames: usize) -> Self {
        Self { frames: frames.try_into().unwrap_or(u32::MAX), ..Self::default() }
    }
}

/// A picture's place in a clip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Frame {
    /// Which of the frames that were given it is, counted from 0.
    pub number: u32,
    /// Its place among those that were chosen.
    pub place: u32,
    /// How many were chosen.
    pub count: u32,
}

impl Frame {
    /// A picture that is a clip by itself.
    pub(crate) const ONLY: Self = Self { number: 0, place: 0, count: 1 };

    /// The frames of the clip that has these `numbers`.
    pub fn of(numbers: &[u32]) -> Vec<Self> {
        let count = numbers.len() as u32;
        (0..).zip(numbers).map(|(place, &number)| Self { number, place, count }).collect()
    }

    pub(super) fn is_possible(self) -> bool {
        self.place < self.count && self.count <= Clip::MAX_FRAMES
    }
}

impl Recipe {
    /// The numbers of the frames that the model's rule chooses, so that only those need be decoded.
    ///
    /// ```
    /// use patchfeed::{Recipe, Video};
    ///
    /// let recipe = Recipe::from_json(r#"{"video_processor_type": "Qwen3VLVideoProcessor"}"#)?;
    /// let video = Video { frames: 90, fps: Some(30.0), duration: None };
    /// assert_eq!(recipe.choose_frames(video)?, [0, 18, 36, 53, 71, 89]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn choose_frames(&self, video: Video) -> Result<Vec<u32>, Fault> {
        self.frames_of(video, Some(true))
    }

    /// The same if the recipe samples frames, and otherwise all. `sample` overrules it.
    pub fn frames_of(&self, video: Video, sample: Option<bool>) -> Result<Vec<u32>, Fault> {
        let rules = self.rules();
        let is_real = |it: Option<f64>| it.is_none_or(|it| it > 0.0 && it.is_finite());
        let chosen = match rules.clip {
            None => Err("the recipe takes pictures; for clips, add #video to the model's name"),
            _ if video.frames == 0 => Err("a clip needs a frame"),
            _ if video.frames > MAX_VIDEO_FRAMES => Err("a video may have 16777216 frames at most"),
            _ if !is_real(video.fps) || !is_real(video.duration) => {
                Err("a video's fps and duration must be over 0")
            }
            Some(clip) if sample.unwrap_or(clip.sample) => {
                let (total, group) = (video.frames.into(), rules.temporal_patch_size().into());
                let rate = video.fps.or(clip.source_fps);
                Chooser { clip, total, group, rate, duration: video.duration }.choose()
            }
            Some(_) => each(video.frames.into(), &|at| at),
        };
        let name = |why| Fault::new(Stage::Resize, format!("{} frames: {why}", video.frames));
        Ok(chosen.map_err(name)?.into_iter().map(|at| (at as u32).min(video.frames - 1)).collect())
    }
}

/// Whole numbers, or why there are none.
type Chosen = Result<Vec<f64>, &'static str>;

struct Chooser {
    clip: Clip,
    total: f64,
    /// The frames in a temporal patch.
    group: f64,
    rate: Option<f64>,
    duration: Option<f64>,
}

impl Chooser {
    fn choose(&self) -> Chosen {
        let Self { clip, total, group, .. } = *self;
        let (asked, min, max) = (clip.frames.map(f64::from), clip.min.into(), clip.max.into());
        // The count that was asked for, or else what `round` makes of the frames at `fps`.
        let count = |round: &dyn Fn(f64) -> f64| match (asked, clip.fps) {
            (None, Some(fps)) => Ok(Some(round(total / self.rate()? * fps))),
            _ => Ok::<_, &str>(asked),
        };
        let enough = |count: Option<f64>| match count.unwrap_or(total) {
            count if count > total => {
                Err("that is fewer than the recipe chooses (num_frames, fps)")
            }
            count => Ok(count),
        };
        match clip.rule {
            FrameRule::Ends if asked.is_some() => {
                let count = asked.unwrap_or(total);
                each(count, &|at| at * (total - 1.0) / (count - 1.0).max(1.0))
            }
            FrameRule::Even | FrameRule::Ends => {
                let count = enough(count(&|count| count.trunc().max(1.0))?)?;
                each(count, &|at| at * total / count)
            }
            FrameRule::Qwen2 => {
                let count = count(&|it| (it.max(min).min(max).min(total) / group).floor() * group)?;
                let count = enough(count.map(|it| (it / group).round_ties_even() * group))?;
                arange(0.0, total, total / count)
            }
            FrameRule::InternVl => {
                let stride = total / enough(count(&f64::trunc)?)?;
                arange(clip.start.unwrap_or(stride / 2.0), total, stride)
            }
            FrameRule::Qwen3 => {
                let count = count(&|count| count.trunc().max(min).min(max).min(total))?;
                let count = count.unwrap_or(total.max(min).min(max));
                linspace(0.0, total - 1.0, count, &f64::round_ties_even)
            }
            FrameRule::SmolVlm => self.smolvlm(asked.unwrap_or(max)),
            FrameRule::Glm4 => self.glm4(max).map(in_pairs),
            FrameRule::Glm46 | FrameRule::Glmga => self.glm46(max).map(in_pairs),
        }
    }

    fn rate(&self) -> Result<f64, &'static str> {
        self.rate.ok_or(
            "the recipe chooses frames by time, and the video's fps is not known; give it, or take \
             all frames",
        )
    }

    /// The video's rate, its length as GLM's models take it, and the frames wanted in a second.
    fn timing(&self) -> Result<[f64; 3], &'static str> {
        let rate = self.rate()?;
        let duration = self.duration.unwrap_or(((self.total - 1.0) / rate).round_ties_even() + 1.0);
        Ok([rate, duration, self.clip.fps.unwrap_or(rate)])
    }

    fn smolvlm(&self, most: f64) -> Chosen {
        let ([rate, _, fps], total) = (self.timing()?, self.total);
        let duration = self.duration.unwrap_or(total / rate);
        let inner = [rate.trunc(), (total - rate).trunc().min(total - 1.0)];
        let is_long = duration - 2.0 > most * fps && inner[0] < inner[1];
        let [first, last] = if is_long { inner } else { [0.0, total - 1.0] };
        let count = (fps * duration).round_ties_even().min(most).max(1.0);
        let mut chosen = linspace(first, last, count, &f64::trunc)?;
        chosen.dedup();
        Ok(chosen)
    }

    fn glm4(&self, seconds: f64) -> Chosen {
        let ([rate, duration, fps], last) = (self.timing()?, self.total - 1.0);
        match (seconds * fps).trunc() {
            _ if duration <= seconds => {
                each((duration * fps).floor().max(1.0), &|at| (at * rate / fps).ceil().min(last))
            }
            count if count >= self.total => each(self.total, &|at| at),
            count => linspace(0.0, duration, count, &|time| (time * rate).ceil().min(last)),
        }
    }

    fn glm46(&self, most: f64) -> Chosen {
        let ([rate, duration, fps], total) = (self.timing()?, self.total);
        let is_glmga = self.clip.rule == FrameRule::Glmga;
        let (count, gap, end) = if is_glmga {
            (duration * fps, 1.0 / fps, duration - 1.0 / fps)
        } else {
            let fps =
                if duration > 300.0 { 0.5 } else { [1.0, 3.0][usize::from(duration <= 30.0)] };
            (duration.min(2400.0) * fps * self.group, 1.0 / (self.group * fps), duration.trunc())
        };
        let (count, mut chosen, mut due) = (count.trunc().min(most), Vec::new(), 0.0);
        if total < count && is_glmga {
            return each(count, &|at| at * total / count);
        }
        for at in (0..total as u32).map(f64::from) {
            if at * (1.0 / rate) >= due {
                due += gap;
                chosen.push(at);
                if due >= end || chosen.len() as f64 > count {
                    break;
                }
            }
        }
        match chosen.len() as f64 {
            found if total < count || found > count => {
                linspace(0.0, total - 1.0, count, &f64::trunc)
            }
            found if found < count => linspace(0.0, chosen[chosen.len() - 1], count, &f64::trunc),
            _ => Ok(chosen),
        }
    }
}

/// `count` numbers, each rounded down.
fn each(count: f64, number: &dyn Fn(f64) -> f64) -> Chosen {
    match count {
        count if count > Clip::MAX_FRAMES.into() => Err("a clip may have 65536 frames at most"),
        1.0.. => Ok((0..count as u32).map(|at| number(at.into()).trunc()).collect()),
        _ => Err("that is too few for the recipe to choose any"),
    }
}

/// NumPy's, with each number then passed to `whole`.
fn linspace(first: f64, last: f64, count: f64, whole: &dyn Fn(f64) -> f64) -> Chosen {
    let step = (last - first) / (count - 1.0).max(1.0);
    each(count, &|at| whole(if at > 0.0 && at == count - 1.0 { last } else { at * step + first }))
}

/// torch's, of `f32` with AVX2. It fills sixteen at a time, each eight from a start that is rounded.
fn arange(start: f64, end: f64, step: f64) -> Chosen {
    let rounded = |number: f64| f64::from(number as f32);
    let count = ((end - start) / step).ceil();
    let mut chosen = each(count, &|at| {
        let lane = if at < count - count % 16.0 { at % 8.0 } else { 0.0 };
        rounded(rounded(start + step * (at - lane)) + step * lane)
    })?;
    // The last bit of `step` can add one, which is past the end.
    chosen.pop_if(|last| *last >= end && count > 1.0);
    Ok(chosen)
}

/// Each frame once, and then the last again if they are odd.
fn in_pairs(mut chosen: Vec<f64>) -> Vec<f64> {
    chosen.dedup();
    chosen.extend(chosen.last().copied().filter(|_| chosen.len() % 2 == 1));
    chosen
}
