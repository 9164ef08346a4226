//! Which patches a model pools into each token, in a thumbnail and across tiles that overlap.

use crate::{Grid, Info, RecipeRules};

/// A place in a pool that has no patch. In a tensor it is -1.
const NONE: u32 = u32::MAX;

/// One axis of a view that is cut into `tiles`, each of `side` patches.
struct Axis {
    tiles: u32,
    side: u32,
    overlap: [u32; 2],
    pool: u32,
}

impl Axis {
    /// The patches from one tile to the next.
    fn step(&self) -> u32 {
        self.side - self.overlap[0] - self.overlap[1]
    }

    fn patches(&self) -> u32 {
        (self.tiles - 1) * self.step() + self.side
    }

    fn tokens(&self) -> u32 {
        self.patches().div_ceil(self.pool)
    }

    /// The tile that has the patch at `place` in `token`, and where in it. The pools are centred.
    fn find(&self, token: u32, place: u32) -> Option<[u32; 2]> {
        let margin = (self.tokens() * self.pool - self.patches()) / 2;
        let at =
            (token * self.pool + place).checked_sub(margin).filter(|&at| at < self.patches())?;
        let tile = (at.saturating_sub(self.overlap[0]) / self.step()).min(self.tiles - 1);
        Some([tile, at - tile * self.step()])
    }
}

/// The axes down and across, of the thumbnail and of the tiles.
pub(super) struct Pools([[Axis; 2]; 2]);

impl Pools {
    pub(super) fn new(rules: &RecipeRules, info: Option<&Info>) -> Self {
        let one = Grid { rows: 1, columns: 1 };
        let (side, overlap, pool) = rules.tiles.as_ref().map_or((1, [0; 2], one), |tiles| {
            (tiles.side / rules.patch_size, tiles.overlap, tiles.pool.unwrap_or(one))
        });
        Self([one, info.and_then(|info| info.tile_grid).unwrap_or(one)].map(|grid| {
            [(grid.rows, pool.rows), (grid.columns, pool.columns)].map(|(tiles, pool)| Axis {
                tiles,
                side,
                overlap,
                pool,
            })
        }))
    }

    /// Rows and columns of tokens, in the thumbnail and then in the tiles.
    pub(super) fn grids(&self) -> Vec<u32> {
        self.0.as_flattened().iter().map(Axis::tokens).collect()
    }

    /// The number of tokens, and of places in each.
    pub(super) fn shape(&self) -> [u64; 2] {
        let tokens =
            |[down, across]: &[Axis; 2]| u64::from(down.tokens()) * u64::from(across.tokens());
        let [down, across] = &self.0[0];
        [self.0.iter().map(tokens).sum(), (down.pool * across.pool).into()]
    }

    /// Each token's patches, numbered through the thumbnail and then through tile after tile.
    pub(super) fn numbers(&self) -> Vec<u32> {
        let mut numbers = Vec::new();
        for (first, [down, across]) in (0..).zip(&self.0) {
            for token in 0..down.tokens() * across.tokens() {
                numbers.extend((0..down.pool * across.pool).map(|place| {
                    let y = down.find(token / across.tokens(), place / across.pool);
                    let x = across.find(token % across.tokens(), place % across.pool);
                    y.zip(x).map_or(NONE, |([row, y], [column, x])| {
                        ((first + row * across.tiles + column) * down.side + y) * across.side + x
                    })
                }));
            }
        }
        numbers
    }
}
