"""The review site's templates."""
