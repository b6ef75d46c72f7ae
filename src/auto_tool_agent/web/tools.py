"""The Tools page."""

from fastapi import APIRouter

router = APIRouter()
