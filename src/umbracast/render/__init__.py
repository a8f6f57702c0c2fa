"""Pictures, drawn with wgpu."""
