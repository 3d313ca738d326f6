// Package camera publishes colour and depth frames on a node, in DSR's attributes, and does their geometry.
//
// A frame's images and metadata change at one instant, and are read in place. The camera's axes are DSR's:
// X right, Y forward, Z up. A pixel's u grows to the right and its v downwards, and whole numbers are the
// centres of pixels.
package camera
