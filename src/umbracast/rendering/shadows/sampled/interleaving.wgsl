// Interleaved sampling (Keller and Heidrich, 2001). The pixels of a square block share the maps between them,
// so that each pixel tests only a few. The block's pixels are then averaged wherever they show one surface.
//
// The sums are kept deinterleaved: one tile of the image holds the first pixel of every block, the next tile
// the second, and so on. A map is then tested by one draw, which covers one tile.

#import gbuffer::gbuffer::{gbuffer_depth}

// The grid points along the side of a block.
#uniform block_size: f32
// The G-buffer's pixels from one grid point to the next. It is over 1 where the sums have a lower resolution.
#uniform grid_step: f32
// The width and height of a tile, which are the numbers of blocks across and down.
#uniform tile_size: vec2f

// The centre of the G-buffer's pixel at a grid point.
fn pixel_of_grid_point(point: vec2f) -> vec2f {
    return clamp(point * grid_step + floor(grid_step / 2.0), vec2f(0.0), vec2f(textureDimensions(gbuffer_depth)) - 1.0) + 0.5;
}

// The grid point whose sums a pixel of the deinterleaved image holds.
fn grid_point_of(pixel: vec2f) -> vec2f {
    let tile = floor(pixel / tile_size);
    return (floor(pixel) - tile * tile_size) * block_size + tile;
}

// The texel of the deinterleaved image that holds a grid point's sums.
fn deinterleave(point: vec2f) -> vec2i {
    let block = floor((point + 0.5) / block_size);
    return vec2i((point - block * block_size) * tile_size + block);
}
