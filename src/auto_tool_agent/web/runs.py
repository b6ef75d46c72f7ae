"""The Runs page."""

from fastapi import APIRouter

router = APIRouter()
