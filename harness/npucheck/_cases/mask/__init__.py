"""Reading, reducing and reproducing cases of aclnnMaxPool2dWithMask."""
